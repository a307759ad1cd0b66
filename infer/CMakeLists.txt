add_subdirectory(report)

vqood_library(infer
  SOURCES comparison_queue.cpp detection_program.cpp dice.cpp
    inference.cpp model.cpp score_table.cpp scorer.cpp
  PUBLIC vqood_data vqood_models
  PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json)

vqood_program(vqood-infer SOURCES main.cpp LIBRARIES vqood_infer vqood_program)
