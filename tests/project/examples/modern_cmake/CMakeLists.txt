cmake_minimum_required(VERSION 3.20)
project(stats LANGUAGES CXX CUDA)

set(CMAKE_CUDA_ARCHITECTURES 80 90)
set(CMAKE_CUDA_STANDARD 14)
find_package(CUDAToolkit REQUIRED)

add_subdirectory(src)
