add_subdirectory(emulator)

vqood_test(emulated_kernels
  SOURCES emulated_kernels_test.cpp
  LIBRARIES vqood_emulated_device vqood_kernel_cases)

vqood_test(emulator
  SOURCES emulator_test.cpp
  LIBRARIES vqood_emulated_device vqood_kernel_cases)
