"""Everything about CUDA. Nothing here is imported until a program asks for it."""
