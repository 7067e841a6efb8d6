from pathlib import Path

import pytest

from workbench.project.buildfiles import BuildFile, Options, translate_build_files
from workbench.project.buildfiles.flags import Style, translate_flags

ARCH = "$(HIP_ARCH_FLAGS)"


def translated(name, text, one_source=False, **others):
    files = [BuildFile(Path(n), n, t) for n, t in {name: text, **others}.items()]
    translate_build_files(files, Options(("gfx942",), one_source))
    return files[0].converted, [finding.message for finding in files[0].findings]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("-O2 -arch=sm_80 -g", "-O2 ARCH -g"),
        ("-gencode arch=compute_70,code=sm_70 -gencode=arch=compute_80,code=sm_80 -g", "ARCH -g"),
        ('-gencode arch=compute_80,code=\\"sm_80,compute_80\\" -g', "ARCH -g"),
        ("--generate-code=arch=compute_80,code=[compute_80,sm_80]", "ARCH"),
        (r"-gencode=arch=compute_80,code=\\\"sm_80,compute_80\\\" -g", "ARCH -g"),
        ("-Xcompiler=-Wall,-Werror -Xcompiler -Werror=switch -g", "-Wall -g"),
        ("-arch $(ARCH) -c", "ARCH -c"),
        ('-Xcompiler "-Wall -fPIC" -c', "-Wall -fPIC -c"),
        ("-Xcompiler=-Wall,-fopenmp", "-Wall -fopenmp"),
        ("--compiler-options '-fPIC' --shared", "-fPIC -shared"),
        ("-ccbin $(CXX) -m64 --threads 0 --std=c++11", "-m64 -std=c++17"),
        ("--threads=0 -t=0 -t 4 -t2 -O3", "-O3"),
        ("-rdc=true -dc a.cu", "-fgpu-rdc -fgpu-rdc -c a.cu"),
        ("-G -x cu a.cpp", "-g -xhip --include=hip/hip_runtime.h a.cpp"),
        ("--expt-relaxed-constexpr --extended-lambda -O3", "-O3"),
        (
            "--fmad=false --default-stream per-thread",
            "-ffp-contract=off -fgpu-default-stream=per-thread",
        ),
        ("-lib -o liba.a a.o", "--emit-static-lib -o liba.a a.o"),
        ("-Xlinker -rpath,$(LIB)", "-Wl,-rpath,$(LIB)"),
        ("-lcublas -lcurand_static -lcudadevrt -lcurl", "-lhipblas -lhiprand -lcurl"),
    ],
)
def test_flags(before, after):
    assert translate_flags(before, Style("ARCH", is_nvcc=True), pytest.fail).strip() == after


@pytest.mark.parametrize(
    "text",
    ["cmake -G Ninja", "-arch x86_64", "-std=c++11", "tar -x cu", "my-dc file-G", "-Xlinker -z"],
)
def test_flags_of_other_tools_stay(text):
    assert translate_flags(text, Style("ARCH"), pytest.fail) == text


@pytest.mark.parametrize(
    "flag",
    [
        "-maxrregcount=32",
        "-Xptxas -dlcm=ca",
        "-Xptxas -maxrregcount=64",
        "-ptx",
        "-lcudnn",
        "-lnvidia-ml",
    ],
)
def test_a_flag_with_no_counterpart_is_a_finding(flag):
    _, messages = translated("Makefile", f"a: a.cu\n\tnvcc {flag} a.cu\n")
    assert len(messages) == 1
    assert flag in messages[0]


def test_a_makefile_in_the_style_of_nvidias_samples():
    text, _ = translated(
        "Makefile",
        "NVCC := $(CUDA_PATH)/bin/nvcc -ccbin $(HOST)\n"
        "ALL += $(addprefix -Xcompiler ,$(CCFLAGS))\n"
        "a.o: a.cu\n\t$(EXEC) $(NVCC) $(ALL) -c $<\n\t@echo nvcc-done\n",
    )
    assert text.splitlines()[3:] == [
        "NVCC := $(ROCM_PATH)/bin/hipcc",
        "ALL += $(CCFLAGS)",
        "a.o: a.cu",
        f"\t$(EXEC) $(NVCC) {ARCH} $(ALL) -c $<",
        "\t@echo nvcc-done",
    ]


def test_a_program_that_a_recipe_runs_keeps_its_flags():
    text, _ = translated("Makefile", "a:\n\tnvcc -t 2 a.cu && ./a.out -t 4 -G\n")
    assert text.endswith(f"\thipcc {ARCH} a.cu && ./a.out -t 4 -G\n")


def test_a_host_compiler_is_told_the_platform_where_it_gets_the_headers():
    text, _ = translated("Makefile", "CXXFLAGS = -Imine -I/usr/local/cuda/include\n")
    assert text.endswith("CXXFLAGS = -Imine -I$(ROCM_PATH)/include -D__HIP_PLATFORM_AMD__\n")


def test_the_compiler_may_be_named_in_an_included_makefile():
    text, _ = translated(
        "app/Makefile",
        "include ../common.mk\na:\n\t$(GPU) -G a.cu\n",
        **{"common.mk": "GPU = nvcc"},
    )
    assert f"\t$(GPU) {ARCH} -g a.cu\n" in text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "target_link_libraries(a CUDA::cublas cufft m)",
            "target_link_libraries(a roc::hipblas hip::hipfft m)",
        ),
        ("target_link_libraries(cuda x)", "target_link_libraries(cuda x)"),
        (
            "set_property(SOURCE a.cpp PROPERTY LANGUAGE CUDA)",
            "set_property(SOURCE a.cpp PROPERTY LANGUAGE HIP)",
        ),
        ('set(CMAKE_CUDA_FLAGS "-G -rdc=true")', 'set(CMAKE_HIP_FLAGS "-g -fgpu-rdc")'),
        ('list(APPEND F "-Xcompiler" "-Wall")', 'list(APPEND F "-Wall")'),
        ("set(A 1 # CUDA_FOUND -lineinfo\n)", "set(A 1 # CUDA_FOUND -lineinfo\n)"),
        ("#[[ project(a CUDA) ]]", "#[[ project(a CUDA) ]]"),
        ("find_library(CUBLAS NAMES cublas)", "find_library(CUBLAS NAMES hipblas)"),
        (
            "link_directories(/usr/local/cuda/lib)",
            "link_directories(${HIP_PACKAGE_PREFIX_DIR}/lib)",
        ),
        ('option(GPU "Use CUDA" ${CUDA_FOUND})', 'option(GPU "Use CUDA" ${hip_FOUND})'),
        ("set(A $<$<CUDA_COMPILER_ID:Clang,NVIDIA>:-lineinfo>)", "set(A $<1:-gline-tables-only>)"),
        ("set(A $<$<CUDA_COMPILER_ID:Clang>:-g>)", "set(A $<0:-g>)"),
        ("set(A $<COMPILE_LANG_AND_ID:CUDA,NVIDIA>)", "set(A $<COMPILE_LANGUAGE:HIP>)"),
        ("find_cuda_helper_libs(curand)", "set(CUDA_curand_LIBRARY hip::hiprand)"),
        (
            "cuda_wrap_srcs(a OBJ made a.cu STATIC)",
            "set(made a.cu)\nhip_take_host_flags(SOURCE a.cu)",
        ),
        (
            "target_link_libraries(a rocksdb curl nvme)",
            "target_link_libraries(a rocksdb curl nvme)",
        ),
        ("project(CUDA CXX)", "project(CUDA CXX)"),
        (
            "cuda_add_library(a a.cu OPTIONS -lineinfo -O2)",
            "add_library(a a.cu)\n"
            'target_compile_options(a PRIVATE "$<$<COMPILE_LANGUAGE:HIP>:-gline-tables-only;-O2>")'
            "\nhip_take_host_flags(TARGET a)",
        ),
    ],
)
def test_cmake_commands(before, after):
    assert translated("CMakeLists.txt", before) == (after, [])


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("target_link_libraries(a CUDA::nppi)", "RPP"),
        ("target_link_libraries(a PRIVATE CUDA::nvml)", "AMD SMI"),
        ("target_link_libraries(a nvidia-ml)", "AMD SMI"),
        ("target_link_libraries(a ${CUDNN_LIBRARY})", "MIOpen"),
        ("target_link_libraries(a /opt/lib/libcudnn.so)", "MIOpen"),
        ("find_library(DNN NAMES cudnn)", "MIOpen"),
        ("cuda_compile_ptx(a a.cu)", "--genco"),
    ],
)
def test_cmake_with_no_counterpart_is_a_finding(text, advice):
    (message,) = translated("CMakeLists.txt", text)[1]
    assert "no counterpart" in message and advice in message


def test_the_target_does_not_depend_on_a_branch_that_asks_for_nvidias_gpu(sh, tmp_path):
    text, _ = translated(
        "Makefile",
        "SM = $(shell nvidia-smi --query-gpu=compute_cap 2>/dev/null; true)\n"
        "ifeq ($(SM),8.0)\n  F += --generate-code arch=compute_80,code=sm_80\nendif\n"
        "a:\n\tnvcc $(F) a.cu\n",
    )
    (tmp_path / "Makefile").write_text(text)
    assert "--offload-arch=gfx942" in sh("make -n", tmp_path).stdout


@pytest.mark.parametrize(
    "name",
    [
        "modern_cmake/CMakeLists.txt",
        "old_cmake/CMakeLists.txt",
        "makefile/Makefile",
        "imaging/Makefile",
    ],
)
@pytest.mark.parametrize("one_source", [False, True])
def test_line_ends_are_kept_and_a_second_pass_changes_nothing(name, one_source):
    text = (Path(__file__).parent / "examples" / name).read_text()
    base = Path(name).name
    once, _ = translated(base, text, one_source)
    assert once != text
    assert translated(base, once, one_source)[0] == once
    assert translated(base, text.replace("\n", "\r\n"), one_source)[0] == once.replace("\n", "\r\n")


def test_only_a_link_with_device_code_goes_to_hipcc():
    recipes = ["nvcc -dc a.cu", "g++ a.o -lcudart -o a", "gcc tool.c -o tool"]
    text, _ = translated("Makefile", "a:\n" + "".join(f"\t{line}\n" for line in recipes))
    assert [line.split()[0] for line in text.splitlines()[-3:]] == ["hipcc", "hipcc", "gcc"]


def test_one_makefile_serves_both_vendors(sh, tmp_path):
    text, _ = translated("Makefile", "F = -arch=sm_80\na:\n\tnvcc $(F) a.cu\n", one_source=True)
    (tmp_path / "Makefile").write_text(text)
    assert sh("make --no-print-directory -n", tmp_path).stdout == "nvcc -arch=sm_80 a.cu\n"
    assert sh("make --no-print-directory -n USE_HIP=1", tmp_path).stdout.split() == [
        *("hipcc", "--offload-arch=gfx942", "a.cu")
    ]


def test_one_cmake_file_serves_both_vendors():
    text, _ = translated("CMakeLists.txt", "project(a CUDA)\nif(CUDA_FOUND)\nendif()\n", True)
    assert text.startswith('option(USE_HIP "Build for AMD GPUs" OFF)\nif(USE_HIP)\n')
    assert "else()\n  project(a CUDA)\nendif()\n" in text
    assert "if((USE_HIP AND (hip_FOUND)) OR (NOT USE_HIP AND (CUDA_FOUND)))" in text


def test_a_pytorch_extension():
    text, messages = translated(
        "setup.py",
        "# é\nCUDAExtension('é', ['a.cu'], libraries=['cublas'], extra_compile_args={\n"
        "    'cxx': ['-G'],\n"
        "    'nvcc': ['-O3', '-gencode', 'arch=compute_80,code=sm_80', '-lineinfo', extra]})\n",
    )
    assert 'libraries=["hipblas"]' in text
    assert "'cxx': ['-G']" in text
    assert "'nvcc': ['-O3', \"-gline-tables-only\", extra]" in text
    assert 'PYTORCH_ROCM_ARCH="gfx942"' in messages[0]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "nvcc -arch=sm_70 -std=c++11 a.cu -lcublas 2>&1 && ./a.out -t 4  # nvcc\n",
            "hipcc --offload-arch=gfx942 -std=c++17 a.cu -lhipblas 2>&1 && ./a.out -t 4  # nvcc\n",
        ),
        (
            'CC=/usr/local/cuda/bin/nvcc\nA="-G"\nF="$A -Xcompiler -fPIC"\nG=-G\n'
            "$CC $F \\\n  -c a.cu\n",
            'CC=${ROCM_PATH:-/opt/rocm}/bin/hipcc\nA="-g"\nF="$A -fPIC"\nG=-G\n'
            "$CC --offload-arch=gfx942 $F \\\n  -c a.cu\n",
        ),
        (
            "for f in a b; do nvcc -dc $f.cu; done\r\nnvcc a.o b.o\r\n",
            "for f in a b; do hipcc --offload-arch=gfx942 -fgpu-rdc -c $f.cu; done\r\n"
            "hipcc --offload-arch=gfx942 -fgpu-rdc --hip-link a.o b.o\r\n",
        ),
        ("cmake -G Ninja . && echo nvcc\n", "cmake -G Ninja . && echo nvcc\n"),
    ],
)
def test_a_shell_script_calls_hipcc(before, after):
    assert translated("build.sh", before)[0] == after


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_setup_script_that_calls_nvcc_itself(end):
    text, messages = translated(
        "setup.py",
        '"""Needs nvcc."""\n'
        "home = os.environ.get('CUDA_HOME', '/usr/local/cuda')  # µ\n"
        "flags = {'gcc': ['-std=c++11'], 'nvcc': ['-arch=sm_60', '-Xcompiler', '-fPIC', level]}\n"
        "Extension('µ', libraries=['cudart', 'm'], library_dirs=[f'{home}/lib64'])\n"
        "compiler.set_executable('linker_so', 'nvcc --shared')\n".replace("\n", end),
    )
    assert not messages
    assert text.splitlines() == [
        '"""Needs nvcc."""',
        "home = os.environ.get('ROCM_PATH', '/opt/rocm')  # µ",
        "flags = {'gcc': ['-std=c++11'], 'hipcc': ['-fPIC', level, '--offload-arch=gfx942']}",
        "Extension('µ', libraries=['amdhip64', 'm'], library_dirs=[f'{home}/lib'])",
        "compiler.set_executable('linker_so', 'hipcc -shared')",
    ]


def test_what_nvcc_takes_as_plain_cxx_stays_so():
    text, _ = translated(
        "Makefile",
        "%.o: %.cpp\n\tnvcc -c $<\nb.o: b.cpp\n\tnvcc -x cu -c $<\nc.o: c.cu d.cpp\n\tnvcc -c $<\n",
    )
    assert [line for line in text.splitlines() if line.startswith("\t")] == [
        f"\thipcc -x c++ -I$(ROCM_PATH)/include -D__HIP_PLATFORM_AMD__ {ARCH} -c $<",
        f"\thipcc {ARCH} -xhip --include=hip/hip_runtime.h -c $<",
        f"\thipcc {ARCH} -c $<",
    ]


def test_flags_that_variables_and_single_goals_hold():
    text, _ = translated(
        "Makefile",
        "STD := c++14\nHOST = -Werror\nFLAGS = -std=$(STD) $(addprefix -Xcompiler ,$(HOST))\n"
        "debug: FLAGS += -G -arch=sm_70\na: a.cu\n\tnvcc $(FLAGS) a.cu\n\t$(info nvcc ran)\n",
    )
    assert text.splitlines()[2:] == [
        "STD := c++17",
        "HOST = -Werror",
        "FLAGS = -std=$(STD) $(HOST) -Wno-error",
        f"debug: FLAGS += -g {ARCH}",
        "a: a.cu",
        f"\thipcc {ARCH} $(FLAGS) a.cu",
        "\t$(info hipcc ran)",
    ]
