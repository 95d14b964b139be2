"""Teeth ready for planning: closed, with frames, and remembered by content so that planning again is quick."""

from .tooth import Tooth, prepare

__all__ = ["Tooth", "prepare"]
