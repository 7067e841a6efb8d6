"""Convert CUDA to HIP, keeping its meaning."""
