vqood_library(evaluation
  SOURCES bootstrap.cpp chart.cpp evaluation.cpp json.cpp measures.cpp method.cpp output.cpp
          plots.cpp sample.cpp tables.cpp
  PUBLIC vqood_support
  PRIVATE nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)

vqood_program(vqood-eval SOURCES main.cpp LIBRARIES vqood_evaluation vqood_program)
