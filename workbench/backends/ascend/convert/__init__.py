"""Convert element-wise, reducing and matrix-multiplying CUDA kernels to Ascend C.

`interpret` runs a kernel symbolically, `plan` arranges what it stores as ranges of elements,
`lower` picks the vector calls, and `emit` writes the kernel. `matmul` does the same for a
product and what follows it. `conversion` ties these to a file.
"""
