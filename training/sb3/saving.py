"""`save_agent` under the name that training scripts use."""

from coin_envs import save_agent

__all__ = ["save_agent"]
