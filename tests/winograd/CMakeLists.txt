vqood_test(winograd SOURCES winograd_test.cpp
  LIBRARIES vqood_kernels_cpu fmt::fmt hwy::hwy OpenMP::OpenMP_CXX)
