"""Rebuilding the mean crowns and the manual's pictures."""
