"""`coin-train exploit`: measures how far an agent can be beaten, by training a best response to it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import coin_envs
from coin_envs.utils import checks, files
from coin_envs.utils.agent_paths import ONNX_SUFFIX, ZIP_SUFFIX, output_file
from coin_envs.utils.display import Summary, summary_html

from ..learners.best_response import BEST_RESPONSE_OVERRIDES, learn_response
from ..learners.table import learner_class
from ..networks.building import check_device
from ..settings.agents import load_init, load_opponent
from ..settings.config import load_config, read_overrides, resolve
from ..settings.presets import presets_for
from ..settings.schema import Config
from ..settings.user_objects import CODE_KEYS, UserObject
from .plan import checked_for_learner
from .progress import ProgressBar
from .scoring import Purpose, play_match, score_text
from .threads import torch_threads
from .unused_keys import LEAGUE_KEYS, warn_of_unused

LOWER_BOUND = "This is a lower bound: more training, or a better learner, may take more from the agent."
_GENERAL_ATTACKER = {"total_steps": 1_000_000, "ent_coef": 0.03, "final_ent_coef": 0.0, "barrier_span": 1 / 3}
"""What an attacker changes in the general recipe, whose regularisation serves only self-play."""
_KEYS_OF_RUNS_ONLY = {*LEAGUE_KEYS, "eval_opponent", "eval_exploitability"} - {"league.both_seats"}


@dataclass(frozen=True)
class ExploitResult:
    """The best response's results on fresh games. Against an agent that can't be exploited, `score` is at most 0.5."""

    id: str
    options: dict[str, Any]
    agent: dict[str, Any]
    seed: int
    steps: int
    deterministic: bool
    """Whether the best response always takes its likeliest action. It does if that scored higher in trial games."""
    games: int
    wins: int
    losses: int
    unfinished: int
    score: float
    low: float
    high: float
    start: str | None = None
    """The agent whose weights the best response started from."""
    version: str = coin_envs.__version__
    lower_bound: bool = True
    note: str = LOWER_BOUND

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def summary(self) -> Summary:
        manner = "taking its likeliest action" if self.deterministic else "sampling its actions"
        return [
            f"A best response trained for {self.steps:,} steps against {self.agent['name']} on {self.id}",
            f"scores {score_text(self.score, self.low, self.high)} over {self.games:,} fresh games, {manner}.",
            self.note,
        ]

    def _repr_html_(self) -> str:
        return summary_html(self.summary())


class _Response(NamedTuple):
    """A trained best response, and one of the two ways to play it."""

    config: Config
    agent: coin_envs.Agent
    steps: int
    deterministic: bool


def exploit(
    id: str,
    agent: Any,
    steps: int | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    out: files.StrPath | None = None,
    *,
    progress_bar: bool = True,
) -> ExploitResult:
    """Train our strongest learner against one frozen agent, and score it on fresh games.

    Args:
        agent: Any agent spec. One that takes no mask gets a random legal action for each illegal one.
        steps: The steps to train for. By default, the attacker preset says how many.
        seed: The seed, in place of the attacker preset's.
        overrides: Config keys to change. `observation` is the mode of `agent`, and not the learner's.
        out: A new file for the best response. With a `network` of your own, its name must end in `.onnx`.

    Returns:
        The best response's `score`, with a 95% interval from `low` to `high`. It is a lower bound.
    """
    changes: dict[str, Any] = read_overrides(overrides) | ({} if steps is None else {"total_steps": steps})
    path = None if out is None else _new_file(out, needs_onnx=isinstance(changes.get("network"), UserObject))
    target_mode = changes.pop("observation", None)
    if seed is not None:
        changes["seed"] = seed
    id = coin_envs.id_in_any_case(id) if isinstance(id, str) else checks.one_of("the id", id, coin_envs.IDS)
    game_settings = {key: value for key, value in changes.items() if key == "id" or key.startswith("options.")}
    target = load_opponent(resolve({"id": id} | game_settings, ()), agent, target_mode)

    attackers = []
    for config in _attacker_configs(id, target, changes):
        init = None if config.init is None else load_init(config, config.init)
        check_device(config)
        warn_of_unused(config, changes.keys() & _KEYS_OF_RUNS_ONLY, "a best response")
        attackers.append((checked_for_learner(config, init, changes.keys() - _KEYS_OF_RUNS_ONLY), init))
    responses = [response for config, init in attackers for response in _train(config, init, target, progress_bar)]

    def match(response: _Response, purpose: Purpose) -> Any:
        response.agent.deterministic = response.deterministic
        return play_match(response.config, response.agent, target, response.config.final_games, purpose)

    best = max(responses, key=lambda response: match(response, Purpose.CHOOSING_THE_BEST_RESPONSE).score)
    if path is not None:
        best.agent.deterministic = best.deterministic
        coin_envs.save_agent(best.agent, path, best.config.id, **best.config.options)
    result = match(best, Purpose.FINAL_SCORE)
    return ExploitResult(
        id=best.config.id,
        options=result.options,
        agent=result.agents[1],
        seed=best.config.seed,
        steps=best.steps,
        deterministic=best.deterministic,
        games=result.games,
        wins=result.wins,
        losses=result.losses,
        unfinished=result.unfinished,
        score=result.score,
        low=result.low,
        high=result.high,
        start=best.config.init and str(best.config.init),
    )


def _new_file(out: files.StrPath, needs_onnx: bool) -> Path:
    """Check that the best response will be able to be written to `out`."""
    path = output_file("out", out, (ZIP_SUFFIX,) if needs_onnx else (ZIP_SUFFIX, ONNX_SUFFIX))
    if needs_onnx and path.suffix.lower() != ONNX_SUFFIX:
        raise ValueError(f"with a network of your own, out must name an {ONNX_SUFFIX} file, not {checks.shown(out)}")
    if path.exists():
        raise FileExistsError(f"{path} exists already: choose another file")
    return path


def _train(
    config: Config, init: coin_envs.Agent | None, target: coin_envs.Agent, progress_bar: bool
) -> list[_Response]:
    """Train one attacker. Returns its agent twice: taking its likeliest action, and sampling."""
    bar = ProgressBar(f"{config.id} best response", config.total_steps, progress_bar, opponent="the agent")
    with torch_threads(config), bar.running():
        learner = learn_response(learner_class(config), config, target, init, lambda: bar.is_interrupted, bar.show)
    agent = load_opponent(config, learner.snapshot("best response"))
    return [_Response(config, agent, learner.steps, deterministic) for deterministic in (True, False)]


def _attacker_configs(id: str, target: coin_envs.Agent, changes: dict[str, Any]) -> list[Config]:
    """Choose the attackers to train against a target, and apply the user's changes to each."""
    overrides = BEST_RESPONSE_OVERRIDES | changes
    if id not in coin_envs.IDS:  # A user's own game has no attackers.
        return [load_config(id, _GENERAL_ATTACKER | overrides)]
    attackers = presets_for(id, "attacker")

    # Attackers made for the target's kind come first, unless the user asks for another algorithm, or brings code.
    specialists = [
        name
        for name, preset in attackers.items()
        if target.kind in preset.label.targets and changes.get("algorithm") in (None, load_config(name).algorithm)
    ]
    if specialists and not any(isinstance(changes.get(key), UserObject) for key in CODE_KEYS):
        return [load_config(name, overrides) for name in specialists]

    algorithm = changes.get("algorithm")
    kinds = [
        kind
        for name, each in attackers.items()
        for kind in each.label.targets
        if load_config(name).algorithm == algorithm
    ]
    if kinds and algorithm != "ppo":
        raise ValueError(
            f"the {algorithm} algorithm can only exploit a {' or '.join(kinds)} agent, and {target.name!r} is not one:"
            " leave out algorithm"
        )

    general = [name for name, preset in attackers.items() if not preset.label.targets]
    # An attacker's `init` fits only its own architecture, so `layers` alone asks for a new MLP.
    wants_new_mlp = "layers" in changes and "network" not in changes and not changes.get("init")
    if wants_new_mlp or isinstance(changes.get("network"), UserObject) or not general:
        return [load_config(next(iter(presets_for(id, "baseline"))), overrides)]
    if "layers" in changes or "network" in changes:
        return [load_config(general[0], {"init": None} | overrides)]
    if "init" in changes:
        return [load_config(general[0], overrides)]
    return [load_config(name, overrides) for name in general]
