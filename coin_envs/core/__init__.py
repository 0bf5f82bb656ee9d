"""What a game is, and the compiled loops that every game shares."""
