"""What the rules for the differences between CUDA C++ and HIP C++ share."""
