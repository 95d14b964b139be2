"""The package, installed as users get it, where the tests do not run."""
