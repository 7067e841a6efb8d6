NVCC = nvcc
FLAGS = -arch=sm_80 -Iinclude
VPATH = colour convolution tools

soften: soften.o device.o libimaging.a
	g++ $^ -L/usr/local/cuda/lib64 -lcudart -lcudadevrt -o $@

device.o: soften.o libimaging.a
	$(NVCC) $(FLAGS) -dlink $^ -o $@

libimaging.a: colour.o blur.o
	ar rcs $@ $^

%.o: %.cu
	$(NVCC) $(FLAGS) -dc $< -o $@
