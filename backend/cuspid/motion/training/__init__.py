"""Training the denoiser on staged cases."""
