vqood_program(vqood-phantom SOURCES phantom_main.cpp LIBRARIES vqood_data vqood_program)

vqood_library(tools
  SOURCES infer/inference.cpp infer/inputs.cpp model_segmenter.cpp prep/case_names.cpp
    prep/choose_preparation.cpp prep/prep.cpp study_options.cpp
  PUBLIC vqood_imaging vqood_infer vqood_program
  PRIVATE vqood_report OpenMP::OpenMP_CXX)

vqood_program(vqood-infer SOURCES infer_main.cpp LIBRARIES vqood_tools)
vqood_program(vqood-prep SOURCES prep_main.cpp LIBRARIES vqood_tools)
vqood_program(vqood-compare
  SOURCES compare_main.cpp compare/comparison.cpp compare/entry.cpp compare/scoring.cpp
    compare/test_cohort.cpp
  LIBRARIES vqood_tools vqood_train vqood_evaluation nlohmann_json::nlohmann_json)
