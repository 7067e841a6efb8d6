import pytest

from workbench.project.layout import Project
from workbench.settings import Settings

CMAKE = """
option(USE_HIP "For AMD" OFF)
option(FAST "Quickly" ON)
set(SIZE 4 CACHE STRING "The size")
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS} -DSIZE=${SIZE} -I${CMAKE_SOURCE_DIR}/inc")
if(USE_HIP)
  add_compile_definitions(SIDE=hip)
elseif(FAST AND NOT (WIN32 OR APPLE))
  add_compile_definitions(SIDE=cuda)
else()
  add_compile_definitions(NEVER)
endif()
if(CMAKE_BUILD_TYPE STREQUAL Debug)
  set(FAST OFF)
  add_definitions(-DUNKNOWN)
endif()
if(FAST)
  add_definitions(-DUNKNOWN)
endif()
"""
MAKE = """
USE_HIP ?= 0
SIZE := 2
SIZE := 4 # -DNEVER
FLAGS = -std=c++20 -DSIZE=$(SIZE) \\
  -I$(CURDIR)/inc
ifeq ($(USE_HIP), 1)
FLAGS += -DSIDE=hip
else ifneq ($(SIZE),2)
FLAGS += -DSIDE=cuda
else
FLAGS += -DNEVER
endif
ifdef DEBUG
FLAGS += -DUNKNOWN
endif
LOOP = $(LOOP) $(LOOP)
a: a.cu
\tnvcc $(FLAGS) $(LOOP) a.cu
"""


@pytest.mark.parametrize("side", ["cuda", "hip"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("name", "text"), [("CMakeLists.txt", CMAKE), ("Makefile", MAKE)])
def test_flags_follow_variables_and_known_conditions(
    tmp_path, write_tree, name, text, line_end, side
):
    files = {name: text.replace("\n", line_end), "inc/a.h": "", "a.cu": ""}
    root = write_tree(tmp_path / "a $b;c", files)
    settings = Project(root, Settings(), for_hip=side == "hip").settings_for(root / "a.cu")
    assert sorted(settings.defines) == [f"SIDE={side}", "SIZE=4"]
    assert (settings.include_dirs, settings.std) == ((str(root / "inc"),), "c++20")
