option(VQOOD_CUDA "Build the CUDA back end" OFF)
