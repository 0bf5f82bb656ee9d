"""The entry point of `coin-envs`, and `coin-envs list`."""

import json
from typing import Any

from .. import registry
from . import console, evaluation, play


def list_ids(as_json: console.JsonFlag = False) -> None:
    """List the ids, with their observation modes and rule options, and the built-in agents."""
    from ..agents.loading import BUILT_IN

    games = [_fields(id) for id in registry.registered_ids()]
    if as_json:
        print(json.dumps({"ids": games, "agents": BUILT_IN}))
        return
    for game in games:
        modes = (f"{mode} ({'x'.join(map(str, shape))})" for mode, shape in game["observations"].items())
        print(f"{game['id']}: {game['title']}, {game['actions']} actions")
        print(f"  observations: {', '.join(modes)}")
        print(f"  options: {', '.join(f'{name}={value}' for name, value in game['options'].items())}")
    print(f"\nAgents: {console.AGENT_HELP}")


def _fields(id: str) -> dict[str, Any]:
    game = registry.make_game(id)
    return {
        "id": id,
        "title": game.title,
        "actions": game.action_count,
        "observations": {mode: game.layout_of(mode).shape for mode in game.modes},
        "options": game.options,
    }


app = console.new_app("Evaluate agents at two coin board games, and play against them.")
app.command("list")(list_ids)
app.command()(evaluation.evaluate)
app.command()(evaluation.tournament)
app.command()(evaluation.compare)
app.command()(evaluation.exploitability)
app.command()(play.play)
app.command()(play.replay)


def main() -> None:
    console.run(app)
