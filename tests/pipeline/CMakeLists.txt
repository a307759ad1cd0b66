vqood_test(training SOURCES training_test.cpp LIBRARIES vqood_train)

vqood_program(trace_step SOURCES trace_step.cpp LIBRARIES vqood_train vqood_program)
