"""Everything that speaks Stable-Baselines3's interfaces, for a user's own training loop and for our trainer."""
