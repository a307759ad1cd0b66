vqood_test(verdict SOURCES reference_test.cpp tail_test.cpp LIBRARIES vqood_verdict)
