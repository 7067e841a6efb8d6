# What CMake does for CUDA but not for HIP. Include this after HIP is enabled.
#
#  - .cu files compile as HIP, and every HIP source starts with the runtime's header.
#  - Every target finds HIP's headers and runtime.
#  - A target with C++ sources is linked as C++, and so with CMAKE_CXX_FLAGS, such as -fopenmp.
#  - The HIP_SEPARABLE_COMPILATION property, or a variable of that name with or without CMAKE_,
#    allows device calls across files.
#  - Tests of CUDA's compiler and version take the branch that they take with nvcc 12.9.
#  - HIP_HIPCC_FLAGS and HIP_HIPCC_FLAGS_<CONFIG> hold flags for HIP sources, as variables or as
#    properties of a target.
include_guard(DIRECTORY)
cmake_policy(VERSION 3.21)

if(NOT CMAKE_CXX_COMPILER_LOADED)
  enable_language(CXX) # The hip package needs it.
endif()
list(APPEND CMAKE_PREFIX_PATH "${CMAKE_HIP_COMPILER_ROCM_ROOT}")
find_package(hip CONFIG REQUIRED)
link_libraries(hip::host)
if(NOT CMAKE_HIP_STANDARD)
  set(CMAKE_HIP_STANDARD 17)
endif()
set(CMAKE_CUDA_COMPILER_ID NVIDIA)
foreach(name CUDA_VERSION CUDAToolkit_VERSION CMAKE_CUDA_COMPILER_VERSION)
  set(${name} 12.9)
  set(${name}_STRING 12.9)
  set(${name}_MAJOR 12)
  set(${name}_MINOR 9)
endforeach()
add_compile_options("$<$<COMPILE_LANGUAGE:HIP>:--include=hip/hip_runtime.h>")
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options("$<$<COMPILE_LANGUAGE:HIP>:-O3>") # nvcc always optimises device code.
endif()

# FindCUDA gives nvcc the flags of C++. This gives a TARGET, or each SOURCE, those that change code.
function(hip_take_host_flags kind)
  if(DEFINED CUDA_PROPAGATE_HOST_FLAGS AND NOT CUDA_PROPAGATE_HOST_FLAGS)
    return()
  endif()
  string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
  set(flags " ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${config}}")
  string(REGEX REPLACE " (-[DUI]|-isystem) +" " \\1" flags "${flags}")
  separate_arguments(flags UNIX_COMMAND "${flags}")
  list(FILTER flags INCLUDE REGEX "^-([DUI]|isystem|fopenmp$|fPIC$|f(un)?signed-char$|march=|mavx|msse)")
  set_property(${kind} ${ARGN} APPEND PROPERTY COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:HIP>:${flags}>")
endfunction()

function(_hip_finish_target target folder)
  get_target_property(sources ${target} SOURCES)
  get_target_property(linker ${target} LINKER_LANGUAGE)
  if(NOT linker AND sources MATCHES "\\.(cc|cpp|cxx)(;|$)")
    set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE CXX)
  endif()
  list(FILTER sources INCLUDE REGEX "\\.cu>*$")
  list(TRANSFORM sources REPLACE "^\\$<.*:([^:<>]*)>+$" "\\1")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}")
    set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE HIP)
  endforeach()

  get_target_property(standard ${target} HIP_STANDARD)
  if(standard MATCHES "^(98|03|11|14)$") # ROCm's libraries need more.
    set_property(TARGET ${target} PROPERTY HIP_STANDARD 17)
  endif()

  string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
  foreach(name HIP_HIPCC_FLAGS HIP_HIPCC_FLAGS_${config})
    get_directory_property(flags DIRECTORY "${folder}" DEFINITION ${name})
    get_property(own TARGET ${target} PROPERTY ${name})
    list(APPEND flags ${own})
    list(JOIN flags " " flags)
    if(flags)
      set_property(TARGET ${target} APPEND PROPERTY
        COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:HIP>:SHELL:${flags}>")
    endif()
  endforeach()

  get_target_property(separable ${target} HIP_SEPARABLE_COMPILATION)
  foreach(name CMAKE_HIP_SEPARABLE_COMPILATION HIP_SEPARABLE_COMPILATION)
    if(separable MATCHES "NOTFOUND$|^$")
      get_directory_property(separable DIRECTORY "${folder}" DEFINITION ${name})
    endif()
  endforeach()
  get_target_property(options ${target} COMPILE_OPTIONS)
  if(separable OR options MATCHES "-fgpu-rdc")
    set_property(TARGET ${target} APPEND PROPERTY
      COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:HIP>:-fgpu-rdc>")
    set_property(TARGET ${target} APPEND PROPERTY
      INTERFACE_LINK_OPTIONS "$<$<LINK_LANGUAGE:HIP>:-fgpu-rdc;--hip-link>")
    set_property(GLOBAL PROPERTY _HIP_HAS_SEPARABLE_CODE ON)
  endif()
  set_property(GLOBAL APPEND PROPERTY _HIP_TARGETS ${target})
endfunction()

function(_hip_finish_folder folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(NOT type MATCHES "INTERFACE_LIBRARY|UTILITY")
      _hip_finish_target(${target} "${folder}")
    endif()
  endforeach()
  get_directory_property(children DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _hip_finish_folder("${child}")
  endforeach()
endfunction()

function(_hip_finish folder)
  _hip_finish_folder("${folder}")
  get_property(targets GLOBAL PROPERTY _HIP_TARGETS)
  get_property(separable GLOBAL PROPERTY _HIP_HAS_SEPARABLE_CODE)
  if(separable) # Its objects can reach any link.
    set_property(TARGET ${targets} APPEND PROPERTY
      LINK_OPTIONS "$<$<LINK_LANGUAGE:HIP>:-fgpu-rdc;--hip-link>")
    foreach(target IN LISTS targets) # Only HIP's compiler can link device code.
      get_target_property(language ${target} LINKER_LANGUAGE)
      if(language MATCHES "^(C|CXX)$")
        set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE HIP)
      endif()
    endforeach()
  endif()
endfunction()

# Targets are complete only at the end of the folder that includes this file.
cmake_language(DEFER CALL _hip_finish "${CMAKE_CURRENT_SOURCE_DIR}")
