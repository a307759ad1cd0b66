vqood_program(vqood-phantom SOURCES phantom_main.cpp LIBRARIES vqood_data vqood_program)
