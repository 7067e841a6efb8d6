cmake_minimum_required(VERSION 3.24)
project(suite LANGUAGES CXX CUDA)
option(SUITE_BUILD_TESTS "Build the tests" OFF)

add_custom_command(OUTPUT factor.h
  COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/factor.txt factor.h DEPENDS factor.txt)
# One source, twice: each library has a kernel and a variable of the same names.
foreach(name linked loaded)
  add_library(${name} SHARED library.cu factor.h)
  target_compile_definitions(${name} PRIVATE ENTRY=${name})
  target_include_directories(${name} PRIVATE ${PROJECT_BINARY_DIR})
endforeach()

if(SUITE_BUILD_TESTS)
  enable_testing()
  add_executable(cases cases.cu)
  target_link_libraries(cases linked ${CMAKE_DL_LIBS})
  foreach(name libraries seeds host-only fails skips must-fail overruns writes reads)
    add_test(NAME ${name} COMMAND cases ${name} $<TARGET_FILE:loaded>)
  endforeach()
  set_tests_properties(libraries PROPERTIES PASS_REGULAR_EXPRESSION "^1 6 18 54")
  set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
  set_tests_properties(must-fail PROPERTIES WILL_FAIL ON)
  set_tests_properties(writes PROPERTIES FIXTURES_SETUP data)
  set_tests_properties(reads PROPERTIES FIXTURES_REQUIRED data ENVIRONMENT WANTED=1)
  add_test(NAME script COMMAND sh -c "./cases writes && ./cases reads | grep -x 1")
  add_test(NAME python
    COMMAND $ENV{SUITE_PYTHON} ${PROJECT_SOURCE_DIR}/call.py $<TARGET_FILE:linked> $<TARGET_FILE:loaded>)
endif()
