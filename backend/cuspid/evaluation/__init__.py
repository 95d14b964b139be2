"""The two papers' measures, baselines and comparisons. No plan needs this package."""
