"""Argument checks, files, stored formats, escaping and parallel jobs. Nothing here depends on the games."""
