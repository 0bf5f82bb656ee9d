"""Presets: the TOML files in this folder."""
