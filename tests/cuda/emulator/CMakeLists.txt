set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)

# The emulator checks its own accesses, and sanitizers would slow its inner loops severalfold.
vqood_library(emulator
  SOURCES asynchronous.cpp fiber.cpp gpu.cpp matrices.cpp
  PUBLIC fmt::fmt)
target_compile_options(vqood_emulator PRIVATE -O3 -fno-sanitize=all)
target_link_options(vqood_emulator PUBLIC ${sanitizers})

# The real kernels as C++, with the emulator's hardware.cuh ahead of theirs on the include path.
include(${PROJECT_SOURCE_DIR}/kernels/cuda/sources.cmake)
set_source_files_properties(${VQOOD_CUDA_KERNEL_SOURCES} PROPERTIES LANGUAGE CXX)
vqood_library(emulated_device
  SOURCES emulated_device.cpp ${VQOOD_CUDA_KERNEL_SOURCES}
  PUBLIC vqood_emulator)
target_compile_options(vqood_emulated_device PUBLIC
  -iquote${CMAKE_CURRENT_SOURCE_DIR}/shadow
  -O1 -g1 ${sanitizers} -fno-strict-aliasing -Wno-unknown-pragmas)
