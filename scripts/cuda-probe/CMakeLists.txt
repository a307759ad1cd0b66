# Configures only where the system's CUDA toolkit and cuDNN are there and suit the C++ compiler.
cmake_minimum_required(VERSION 3.25)
project(cuda_probe LANGUAGES CXX)
set(VQOOD_CUDA ON CACHE BOOL "")
include(../../cmake/cuda.cmake)
