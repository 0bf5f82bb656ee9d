"""The `coin-envs` command."""
