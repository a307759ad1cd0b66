vqood_library(methods SOURCES method.cpp recipe.cpp registry.cpp PUBLIC vqood_models)
