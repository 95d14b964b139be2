"""Teeth ready for planning: closed, with frames, and remembered by content so that planning again is quick."""

from .preparation import prepare
from .tooth import Tooth

__all__ = ["Tooth", "prepare"]
