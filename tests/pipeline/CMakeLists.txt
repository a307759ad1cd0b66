vqood_test(training SOURCES training_test.cpp LIBRARIES vqood_train)
vqood_test(passes SOURCES passes_test.cpp LIBRARIES vqood_train vqood_engine_fixtures)
vqood_test(fit SOURCES fit_test.cpp ../data/cohorts.cpp LIBRARIES vqood_train)
if(VQOOD_CUDA)
  vqood_test(tuning SOURCES tuning_test.cpp LIBRARIES vqood_fake_gpu)
  set_tests_properties(tuning PROPERTIES ENVIRONMENT OMP_NUM_THREADS=1)
endif()

vqood_program(trace_step SOURCES trace_step.cpp LIBRARIES vqood_train vqood_program)
