# The one list of compilers and CUDA headers. `workbench setup` installs the packages between the
# two toolchain marks with no conda; `conda env create -f environment.yml` installs everything.
name: workbench
channels:
  - conda-forge
dependencies:
  # toolchain: begin
  - clangxx=22.1
  - clang-tools=22.1
  - clangdev=22.1
  - lld=22.1
  - llvm-tools=22.1
  - llvmdev=22.1
  - cuda-version=12.9
  - cuda-cudart-dev
  - cuda-nvcc-tools
  - cuda-nvvm-tools
  - cuda-nvcc-dev_linux-64
  - cuda-cccl
  - cuda-cuobjdump
  - cuda-nvdisasm
  - libcurand-dev
  - libcublas-dev
  - libcufft-dev
  - libcusolver-dev
  - libcusparse-dev
  - cuda-nvrtc-dev
  - cuda-nvtx-dev
  - libopenblas
  - fftw
  - cuda-profiler-api
  - ninja
  # toolchain: end
  - python>=3.11
  - pip
  - pip:
      - --editable .
