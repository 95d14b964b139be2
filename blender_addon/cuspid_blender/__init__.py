"""Cuspid for Blender."""
