"""The architectures that the config key `network` chooses from."""
