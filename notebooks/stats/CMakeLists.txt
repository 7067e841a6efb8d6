cmake_minimum_required(VERSION 3.21)
project(stats LANGUAGES CXX CUDA)

set(CMAKE_CUDA_ARCHITECTURES 80)
find_package(CUDAToolkit REQUIRED)

add_executable(stats src/main.cpp src/count.cu src/sum.cu)
target_include_directories(stats PRIVATE include)
target_link_libraries(stats PRIVATE CUDA::cudart)
