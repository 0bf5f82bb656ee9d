"""The docs' tables that come from the code. Run as a program, it prints them for pasting."""

import json

from coin_envs.registry import make_game
from coin_training.learners.baselines.mmd import MMDLearner
from coin_training.learners.baselines.nfsp import NFSPLearner
from coin_training.learners.baselines.psro import PSROLearner
from coin_training.learners.bayes.learner import BayesSettings
from coin_training.settings import schema
from coin_training.settings.presets import MAIN_ROLES, ROLES, presets

GAME_PAGES = {
    "which-coin.md": ("WhichCoin-v0", ["belief", "history", "present", "clues", "turn", "state"]),
    "tactical.md": ("TacticalGame-v0", ["coins", "planes", "state"]),
}
COMMON_KEYS = [
    "id",
    "options",
    "observation",
    "total_steps",
    "seed",
    "init",
    "network",
    "layers",
    "learning_rate",
    "ent_coef",
    "eval_opponent",
    "league.agents",
]
KEY_GROUPS = {
    "The run": ("", schema.RunKeys),
    "The network": ("", schema.NetworkKeys),
    "PPO": ("", schema.PPOKeys),
    "Regularisation": ("", schema.RegularisationKeys),
    "Rewards in training": ("", schema.RewardKeys),
    "The league": ("league.", schema.LeagueConfig),
    "The bayes learner": ("learner.", BayesSettings),
    "The mmd learner": ("learner.", MMDLearner.Settings),
    "The psro learner": ("learner.", PSROLearner.Settings),
    "The nfsp learner": ("learner.", NFSPLearner.Settings),
    "Snapshots and scores": ("", schema.ScoringKeys),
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


def config_tables():
    """List the common keys first, and then the rest of each group."""
    groups = {"The keys that most runs change": dict.fromkeys(COMMON_KEYS)}
    for heading, (prefix, model) in KEY_GROUPS.items():
        for name, field in model.model_fields.items():
            group = next(iter(groups)) if prefix + name in COMMON_KEYS else heading
            groups.setdefault(group, {})[prefix + name] = field
    lines = []
    for heading, fields in groups.items():
        lines += [f"### {heading}", "", "| Key | Default | Meaning |", "|---|---|---|"]
        for key, field in fields.items():
            default = "" if field.is_required() or field.default is None else f"`{_written(field.default)}`"
            lines.append(f"| `{key}` | {default} | {field.description} |")
        lines.append("")
    return "\n".join(lines)


def preset_tables():
    lines = []
    for role, heading in ROLES.items():
        labels = {name: preset.label for name, preset in presets().items() if preset.label.role == role}
        lines += [f"### {heading}", ""]
        if role in MAIN_ROLES:
            lines += ["| Preset | Description |", "|---|---|"]
            lines += [f"| `{name}` | {label.description} |" for name, label in labels.items()]
        else:
            lines.append(", ".join(f"`{name}`" for name in labels))
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(*(observation_table(*page) for page in GAME_PAGES.values()), config_tables(), preset_tables(), sep="\n\n")
