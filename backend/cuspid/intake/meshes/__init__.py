"""What can be said of a case's meshes before they are numbered: their names, bodies, sizes and unit."""
