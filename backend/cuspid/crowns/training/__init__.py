"""Training the crown generator on a folder of real crowns."""
