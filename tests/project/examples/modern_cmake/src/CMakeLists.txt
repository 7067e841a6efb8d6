add_library(sums STATIC sum.cu)
target_include_directories(sums PUBLIC ../include)
target_compile_options(sums PRIVATE
  $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr -lineinfo> # For the profiler.
  $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>)

add_executable(stats main.cpp)
target_link_libraries(stats PRIVATE sums CUDA::cudart)
