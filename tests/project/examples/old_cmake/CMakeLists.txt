cmake_minimum_required(VERSION 3.10)
project(scale)

find_package(CUDA 9.0 REQUIRED)
if(NOT CUDA_FOUND)
  message(FATAL_ERROR "CUDA is needed")
endif()

set(CUDA_NVCC_FLAGS ${CUDA_NVCC_FLAGS}; -O2 -std=c++11 -gencode arch=compute_80,code=sm_80)
list(APPEND CUDA_NVCC_FLAGS "-Xcompiler -fPIC")
include_directories(${CUDA_INCLUDE_DIRS})

cuda_add_executable(scale scale.cu)
target_link_libraries(scale ${CUDA_LIBRARIES} ${CUDA_CUBLAS_LIBRARIES})
