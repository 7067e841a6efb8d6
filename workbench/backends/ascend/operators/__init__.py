"""PyTorch operators from CUDA kernels, in the layout of the AscendOps template."""
