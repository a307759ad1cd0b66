vqood_library(train
  SOURCES code_usage.cpp detector_review.cpp detector_stage.cpp fit.cpp recipe.cpp sampling.cpp
    slice_selection.cpp training.cpp training_log.cpp vqvae_graph.cpp vqvae_stage.cpp
  PUBLIC vqood_infer)

vqood_program(vqood-train SOURCES main.cpp LIBRARIES vqood_train vqood_program)
