vqood_library(verdict
  SOURCES calibration.cpp faults.cpp gaussian.cpp judge.cpp reference.cpp tail.cpp
  PUBLIC vqood_data
  PRIVATE Eigen3::Eigen)
target_include_directories(vqood_verdict SYSTEM PRIVATE ${VQOOD_BOOST_HEADERS})
