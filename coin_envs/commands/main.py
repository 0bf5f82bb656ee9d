"""The entry point of `coin-envs`."""

from . import console, exploitability

app = console.new_app("Evaluate agents at two coin board games, and play against them.")
app.command()(exploitability.exploitability)


def main() -> None:
    console.run(app)
