vqood_test(engine
  SOURCES fixtures.cpp gradients_test.cpp
  LIBRARIES vqood_engine vqood_test_devices)
