vqood_test(training SOURCES training_test.cpp LIBRARIES vqood_train)
vqood_test(passes SOURCES passes_test.cpp LIBRARIES vqood_train vqood_engine_fixtures)

vqood_program(trace_step SOURCES trace_step.cpp LIBRARIES vqood_train vqood_program)
