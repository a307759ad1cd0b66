vqood_library(train
  SOURCES checkpoint.cpp code_usage.cpp detector_review.cpp fit.cpp flags.cpp loss_weights.cpp
    reconstruction_graph.cpp reconstruction_stage.cpp run.cpp sampling.cpp segmentation_stage.cpp
    slice_selection.cpp state.cpp stop_signals.cpp task_choice.cpp training.cpp training_log.cpp
  PUBLIC vqood_infer
  PRIVATE vqood_program nlohmann_json::nlohmann_json)

vqood_program(vqood-train SOURCES main.cpp LIBRARIES vqood_train vqood_program)
