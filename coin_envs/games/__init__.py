"""The built-in games, each in its own folder, and the toolkit for writing your own."""
