"""PPO against a league of opponents: `algorithm = "ppo"`."""
