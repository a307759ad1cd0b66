vqood_library(support
  SOURCES checksum.cpp csv.cpp files.cpp progress.cpp table.cpp
  PUBLIC fmt::fmt spdlog::spdlog
  PRIVATE libdeflate::libdeflate_shared)
# Boost's headers alone come with no CMake package.
find_path(BOOST_HEADERS boost/locale/utf.hpp REQUIRED)
target_include_directories(vqood_support SYSTEM PRIVATE ${BOOST_HEADERS})

vqood_library(program
  SOURCES cli11.cpp program.cpp
  PUBLIC vqood_support CLI11::CLI11)
target_compile_definitions(vqood_program
  PUBLIC CLI11_COMPILE
  PRIVATE VQOOD_VERSION="${PROJECT_VERSION}")
