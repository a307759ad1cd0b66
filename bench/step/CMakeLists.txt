vqood_program(bench_step
  SOURCES main.cpp profiler.cpp
  LIBRARIES vqood_program vqood_rig vqood_train)
