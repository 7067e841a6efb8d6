# Stands in for a dependency that FetchContent could not download.
set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)
find_package(@PACKAGE@ CONFIG QUIET)
if(NOT @PACKAGE@_FOUND)
  message(FATAL_ERROR "@NAME@ cannot be downloaded, and the package @PACKAGE@ is not installed; "
    "install it, or add its folder to CMAKE_PREFIX_PATH")
endif()

# A build from source also has each target under its plain name, and has its CMake modules.
get_directory_property(targets IMPORTED_TARGETS)
foreach(target IN LISTS targets)
  string(REGEX REPLACE "^.*::" "" plain ${target})
  if(target MATCHES "^@PACKAGE@::" AND NOT TARGET ${plain})
    add_library(${plain} INTERFACE)
    target_link_libraries(${plain} INTERFACE ${target})
  endif()
endforeach()
foreach(name extras contrib)
  file(CREATE_LINK "${@PACKAGE@_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}/${name}" SYMBOLIC)
endforeach()
