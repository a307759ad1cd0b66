if(NOT VQOOD_CUDA)
  return()
endif()

vqood_library(described_h100
  SOURCES described_h100.cpp h100_target.cpp
  PUBLIC vqood_cuda_device CUDA::cudart_static cuDNN::cuDNN)

# The fakes define what the kernels' library and the runtime would, so the linker leaves those out.
vqood_test(cuda_back_end
  SOURCES back_end_test.cpp fake_cudnn.cpp fake_kernels.cpp fake_runtime.cpp
  LIBRARIES vqood_described_h100 vqood_kernel_cases vqood_cpu_device spdlog::spdlog)

vqood_test(cudnn
  SOURCES plans_test.cpp self_test_test.cpp
  LIBRARIES vqood_described_h100 vqood_cpu_device vqood_kernels)

vqood_test(emulated_back_end
  SOURCES emulated_test.cpp
  LIBRARIES vqood_emulated_device vqood_cuda_device vqood_cpu_device vqood_kernel_cases)

# They make thousands of tiny calls, over which threads only wait for each other.
set_tests_properties(cuda_back_end cudnn PROPERTIES ENVIRONMENT OMP_NUM_THREADS=1)
