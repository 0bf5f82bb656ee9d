"""A game as pictures and words: shapes, shared widgets and phrases, the pygame renderer and narration."""
