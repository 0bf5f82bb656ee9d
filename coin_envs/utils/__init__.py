"""Argument checks, files, stored formats, escaping and parallel jobs. Nothing here knows of games."""
