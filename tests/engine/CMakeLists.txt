vqood_library(engine_fixtures SOURCES fixtures.cpp PUBLIC vqood_test_devices)

vqood_test(engine
  SOURCES gradients_test.cpp optimizer_test.cpp
  LIBRARIES vqood_engine vqood_engine_fixtures)
