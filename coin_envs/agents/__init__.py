"""Agents, and how they are loaded and saved. `loading.py` turns any spec into an `Agent`."""
