"""The presets, as one TOML file each."""
