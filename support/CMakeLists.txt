vqood_library(support
  SOURCES csv.cpp files.cpp progress.cpp
  PUBLIC fmt::fmt spdlog::spdlog)

vqood_library(program
  SOURCES cli11.cpp program.cpp
  PUBLIC vqood_support CLI11::CLI11)
target_compile_definitions(vqood_program
  PUBLIC CLI11_COMPILE
  PRIVATE VQOOD_VERSION="${PROJECT_VERSION}")
