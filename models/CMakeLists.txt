vqood_library(models
  SOURCES detector.cpp layers.cpp objective.cpp safetensors.cpp vqvae.cpp
  PUBLIC vqood_engine
  PRIVATE nlohmann_json::nlohmann_json)
