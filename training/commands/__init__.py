"""The `coin-train` command."""
