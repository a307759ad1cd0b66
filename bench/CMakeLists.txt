foreach(folder codebook step)
  add_subdirectory(${folder})
endforeach()
