if(VQOOD_CUDA)
  add_subdirectory(cuda)
endif()
