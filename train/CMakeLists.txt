vqood_library(train
  SOURCES checkpoint.cpp code_usage.cpp detector_review.cpp detector_stage.cpp fingerprint.cpp
    fit.cpp recipe.cpp run.cpp sampling.cpp slice_selection.cpp state.cpp stop_signals.cpp
    task_choice.cpp training.cpp training_log.cpp vqvae_graph.cpp vqvae_stage.cpp
  PUBLIC vqood_infer
  PRIVATE nlohmann_json::nlohmann_json)

vqood_program(vqood-train SOURCES main.cpp LIBRARIES vqood_train vqood_program)
