vqood_program(bench_step SOURCES main.cpp profiler.cpp LIBRARIES vqood_train vqood_program)
