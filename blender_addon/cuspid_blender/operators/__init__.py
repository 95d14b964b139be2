"""The buttons, which scripts call as `bpy.ops.cuspid.*`."""
