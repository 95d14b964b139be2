"""Proposers say how the teeth should move. They may break any rule: refinement then makes their motion valid."""

from collections.abc import Callable
from importlib import import_module

from ..course import Course, Motion

# Gives `count` motions from the start to the end, in `course.settings.stages` or else as many as its timing needs.
Proposer = Callable[[Course, int], list[Motion]]

_MODULES = {"diffusion": "diffusion", "optimize": "straight", "interpolate": "straight"}


def proposer(method: str) -> Proposer:
    """Imported on demand, because only diffusion needs torch."""
    return import_module(f"{__name__}.{_MODULES[method]}").propose
