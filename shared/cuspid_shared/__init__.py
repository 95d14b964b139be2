"""What the add-on and the backend must agree on: tooth numbers, meshes, settings, the plan and the wire."""

__version__ = "0.2.0"
