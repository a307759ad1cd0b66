vqood_library(kernels SOURCES operands.cpp)

add_subdirectory(cpu)
if(VQOOD_CUDA)
  add_subdirectory(cuda)
endif()
