"""Renderers, game records and the board in the browser."""
