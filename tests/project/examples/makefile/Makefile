CUDA_HOME ?= /usr/local/cuda
NVCC := $(CUDA_HOME)/bin/nvcc
SMS ?= 70 80
GENCODE := $(foreach sm,$(SMS),-gencode arch=compute_$(sm),code=sm_$(sm))
NVCCFLAGS := -O2 -std=c++14 --use_fast_math -Xcompiler -Wall $(GENCODE) # nvcc only
CPPFLAGS := -Iinc -I$(CUDA_HOME)/include

histogram: main.o count.o
	$(CXX) $^ -L$(CUDA_HOME)/lib64 -lcudart -o $@

%.o: src/%.cu
	$(NVCC) $(NVCCFLAGS) $(CPPFLAGS) -c $< -o $@

%.o: src/%.cpp
	$(CXX) $(CPPFLAGS) -c $< -o $@
