"""Properties, preferences, panels and overlays."""
