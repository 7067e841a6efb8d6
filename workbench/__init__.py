"""Port CUDA to HIP, and verify the port with no GPU. The public calls are in `workbench.api`."""
