"""The backend as a process that Blender talks to. `handlers/` holds what it can be asked."""
