"""The interface that a game implements, and the compiled loops that run any such game."""
