"""The denoiser, what it reads, its file, and sampling from it."""
