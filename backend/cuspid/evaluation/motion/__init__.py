"""Judging a motion model on staged cases."""
