"""Stage models to print."""
