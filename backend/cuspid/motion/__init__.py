"""The collaborative tooth motion diffusion model (Fan et al., AAAI 2024): its networks, data, training and tests."""
