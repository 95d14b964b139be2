"""The crown generator: its file, its network, and the way from a code to a crown and back."""
