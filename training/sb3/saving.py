"""Offers `coin_envs.save_agent` as `coin_training.save_agent` too."""

from coin_envs import save_agent

__all__ = ["save_agent"]
