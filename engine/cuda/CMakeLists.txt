# libcudnn.so.9 is a small stub that loads the rest at its first use, and the runtime loads the
# driver likewise, so a program that stays on the CPU needs neither and pays for neither.
vqood_library(cuda_device
  SOURCES conv_graph.cpp conv_plan.cpp conv_samples.cpp conv_tuner.cpp convolution.cpp
    cuda_device.cpp descriptor.cpp executable.cpp memo.cpp probes.cpp samples.cpp self_test.cpp
    stream.cpp
  PUBLIC vqood_support
  PRIVATE vqood_cpu_device vqood_kernels vqood_kernels_cuda CUDA::cudart_static cuDNN::cuDNN
    spdlog::spdlog ${CMAKE_DL_LIBS})
target_compile_definitions(vqood_cuda_device PUBLIC VQOOD_HAS_CUDA)
set_property(SOURCE cuda_device.cpp PROPERTY COMPILE_DEFINITIONS ${VQOOD_SM90A_DEFINITION})
