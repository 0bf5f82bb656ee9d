"""The learning algorithms, and the league of opponents."""
