cmake_minimum_required(VERSION 3.18)
project(imaging CUDA)

add_library(imaging STATIC colour/colour.cu convolution/blur.cu)
target_include_directories(imaging PUBLIC include)
set_target_properties(imaging PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES "80;90")

add_executable(soften tools/soften.cu)
target_link_libraries(soften imaging)
set_target_properties(soften PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
