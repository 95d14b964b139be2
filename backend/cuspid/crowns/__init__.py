"""Generated crowns, by ToothForge: a β-VAE on synchronized Laplace-Beltrami spectra. docs/crowns.md has the method."""

from .model import CrownModel, crown_model
from .mouth import dentition

__all__ = ["CrownModel", "crown_model", "dentition"]
