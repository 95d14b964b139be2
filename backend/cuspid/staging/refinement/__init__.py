"""Bending a motion until it keeps the limits and no teeth collide."""
