"""The `coin-envs` command: one file for each subcommand."""
