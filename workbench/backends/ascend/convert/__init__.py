"""Convert element-wise and reducing CUDA kernels to Ascend C.

`interpret` runs a kernel symbolically, `plan` arranges what it stores as ranges of elements,
`lower` picks the vector calls, and `emit` writes the kernel. `conversion` ties these to a file.
"""
