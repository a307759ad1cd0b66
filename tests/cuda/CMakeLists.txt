add_subdirectory(emulator)

vqood_test(emulated_kernels
  SOURCES emulated_kernels_test.cpp
  LIBRARIES vqood_emulated_device vqood_kernel_cases)

vqood_test(emulator
  SOURCES emulator_test.cpp
  LIBRARIES vqood_emulated_device vqood_kernel_cases)

# The emulated kernels come first, so that the linker takes them for those of a CUDA build.
vqood_test(emulated_steps
  SOURCES emulated_steps_test.cpp
  LIBRARIES vqood_emulated_device vqood_train vqood_engine_fixtures)
