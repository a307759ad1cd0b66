vqood_library(codebook_problem SOURCES oracle.cpp problem.cpp PUBLIC vqood_support)

vqood_library(rig
  SOURCES cpu_loops.cpp cpu_rig.cpp rig.cpp
  PRIVATE vqood_codebook_problem DNNL::dnnl hwy::hwy OpenMP::OpenMP_CXX)
# The limit is measured with the instruction sets that the kernels are built for.
target_compile_definitions(vqood_rig PRIVATE
  $<TARGET_PROPERTY:vqood_kernels_cpu,COMPILE_DEFINITIONS>)

if(VQOOD_CUDA)
  target_sources(vqood_rig PRIVATE cuda_loops.cu cuda_rig.cpp)
  target_link_libraries(vqood_rig PRIVATE vqood_cuda_device CUDA::cublas CUDA::cudart_static)
endif()

vqood_program(bench_codebook
  SOURCES main.cpp measure.cpp report.cpp
  LIBRARIES vqood_codebook_problem vqood_engine vqood_program vqood_rig
    nlohmann_json::nlohmann_json)

if(VQOOD_TESTS)
  add_test(NAME bench_codebook COMMAND bench_codebook --vectors 1003 --codes 37 --dim 70 --json)
  add_test(NAME bench_codebook_refuses COMMAND bench_codebook --vectors 16000000 --dim 16000)
  set_tests_properties(bench_codebook_refuses PROPERTIES PASS_REGULAR_EXPRESSION "smaller size")

  vqood_program(test_codebook_oracle
    SOURCES oracle_test.cpp
    LIBRARIES vqood_codebook_problem vqood_cpu_device vqood_test_main)
  set_target_properties(test_codebook_oracle PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME codebook_oracle COMMAND test_codebook_oracle)
endif()
