"""Generated patients, for training, tests and the demo. No plan needs this package."""
