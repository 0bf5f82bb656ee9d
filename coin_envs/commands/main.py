"""The entry point of `coin-envs`."""

from . import console

app = console.new_app("Evaluate agents at two coin board games, and play against them.")


def main() -> None:
    console.run(app)
