"""The collaborative tooth motion diffusion model (Fan et al., AAAI 2024). docs/methods/motion.md has the method."""
