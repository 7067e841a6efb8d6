"""What the rules about warps, barriers and fences know of a kernel. All of it comes from tokens."""
