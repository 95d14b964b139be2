"""Judging a crown model on real crowns."""
