"""The docs' tables that come from the code. Run as a program, it prints them for pasting."""

import json

from coin_envs.registry import make_game
from coin_training.settings.config import Config, LeagueConfig

GAME_PAGES = {
    "which-coin.md": ("WhichCoin-v0", ["belief", "history", "present", "clues", "turn", "state"]),
    "tactical.md": ("TacticalGame-v0", ["coins", "planes", "state"]),
}
_WHERE = {"turn": "a row of `turns`", "state": "`state()`"}


def observation_table(id, layouts):
    game, rows = make_game(id), {}
    for mode in layouts:
        for part in game.layout_of(mode).parts:
            rows.setdefault(part, []).append(_WHERE.get(mode, f"`{mode}`"))
    lines = ["| Part | In | Shape | Meaning |", "|---|---|---|---|"]
    for part, modes in rows.items():
        where = "all" if len(modes) == len(game.modes) + 1 else ", ".join(modes)
        lines.append(f"| `{part.name}` | {where} | {'x'.join(map(str, part.shape))} | {part.meaning} |")
    return "\n".join(lines)


def _written(value):
    return json.dumps(round(value, 3) if isinstance(value, float) else value)


def config_table():
    lines = ["| Key | Default | Meaning |", "|---|---|---|"]
    for prefix, model in (("", Config), ("league.", LeagueConfig)):
        for name, field in model.model_fields.items():
            if name != "league":
                default = "" if field.is_required() or field.default is None else f"`{_written(field.default)}`"
                lines.append(f"| `{prefix}{name}` | {default} | {field.description} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(*(observation_table(*page) for page in GAME_PAGES.values()), config_table(), sep="\n\n")
