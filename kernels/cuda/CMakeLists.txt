include(sources.cmake)
vqood_library(kernels_cuda
  SOURCES ${VQOOD_CUDA_KERNEL_SOURCES}
  PRIVATE vqood_support)
# A kernel that spills registers or uses local memory is several times slower, and still right.
target_compile_options(vqood_kernels_cuda PRIVATE
  -Xptxas=--warn-on-spills,--warn-on-local-memory-usage
  $<$<BOOL:${VQOOD_WERROR}>:-Xptxas=--warning-as-error>)
