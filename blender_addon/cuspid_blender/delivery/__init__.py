"""Gums, videos and exports. `headless` and what it imports run in a Blender process of their own."""
