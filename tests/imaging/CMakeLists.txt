vqood_test(imaging SOURCES imaging_test.cpp LIBRARIES vqood_imaging)
