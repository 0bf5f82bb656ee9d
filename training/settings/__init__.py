"""Training configs and presets."""
