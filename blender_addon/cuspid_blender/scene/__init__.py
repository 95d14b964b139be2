"""The case as Blender objects. Nothing here needs the add-on to be registered, or a backend."""
