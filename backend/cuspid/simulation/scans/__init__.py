"""Simulated scans of jaws: quick and varied ones to train on, and whole surfaces to test and to show."""
