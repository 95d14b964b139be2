"""Which tooth each mesh is, from its name and its geometry together."""
