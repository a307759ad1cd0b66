vqood_library(support
  SOURCES files.cpp
  PUBLIC fmt::fmt)

vqood_library(program
  SOURCES cli11.cpp program.cpp
  PUBLIC vqood_support CLI11::CLI11 spdlog::spdlog)
target_compile_definitions(vqood_program
  PUBLIC CLI11_COMPILE
  PRIVATE VQOOD_VERSION="${PROJECT_VERSION}")
