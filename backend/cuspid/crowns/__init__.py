"""Generated crowns, by ToothForge: a β-VAE on synchronized Laplace-Beltrami spectra. See docs/methods/crowns.md."""

from .model.crown_model import CrownModel, crown_model
from .model.dentition import dentition

__all__ = ["CrownModel", "crown_model", "dentition"]
