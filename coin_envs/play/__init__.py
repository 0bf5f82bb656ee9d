"""Playing, watching and reviewing games, in the browser and the terminal."""
