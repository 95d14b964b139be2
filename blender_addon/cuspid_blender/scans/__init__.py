"""The scans that a scene's teeth were cut from: keeping them, showing them, and correcting their labels."""
