"""The entry point of `coin-envs`."""

from . import compare, console, evaluate, exploitability, list_ids, play, replay, tournament

app = console.new_app("Evaluate agents at two coin board games, and play against them.")
app.command("list")(list_ids.list_ids)
app.command()(evaluate.evaluate)
app.command()(tournament.tournament)
app.command()(compare.compare)
app.command()(exploitability.exploitability)
app.command()(play.play)
app.command()(replay.replay)


def main() -> None:
    """Run `coin-envs` with this process's arguments."""
    console.run(app)
