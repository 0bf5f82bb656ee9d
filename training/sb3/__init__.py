"""Parts for a user's own Stable-Baselines3 loop."""
