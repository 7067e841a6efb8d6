"""Facts about CUDA's libraries and their counterparts."""
