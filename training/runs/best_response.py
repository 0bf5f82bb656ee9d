"""A learned best response: how much a fresh agent can take from a frozen one."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from stable_baselines3.common.logger import Logger

import coin_envs
from coin_envs.agents.agent_file import output_file, write_agent
from coin_envs.agents.loading import agent_for
from coin_envs.evaluation.results import agent_fields
from coin_envs.utils import checks
from coin_envs.utils.files import StrPath

from ..algorithms.league import League
from ..algorithms.league_ppo import LeaguePPO
from ..settings.config import load_config, preset_for
from .progress import ProgressBar, torch_threads
from .trainer import FINAL_GAMES, Hooks, seed_for

LOWER_BOUND = "This is a lower bound: more training, or a better learner, may take more from the agent."

# A beginner loses every game to a strong agent and so learns nothing; games against itself get it started.
_WARM_UP = 0.2
_WARM_UP_LATEST = 0.5
_TRIAL_GAMES = FINAL_GAMES + 1
_FOR_SCORE_ALONE = {"unfinished_penalty": 0.0, "turn_cost": 0.0, "averaging": 0.0}
_TARGET = "target"


@dataclass(frozen=True)
class ExploitResult:
    """`score` is the best response's, on fresh games. Against an agent that can't be exploited it is at most 0.5."""

    id: str
    options: dict[str, Any]
    agent: dict[str, Any]
    seed: int
    steps: int
    deterministic: bool
    """Whether the best response takes its likeliest action: it does if that did better in trial games."""
    games: int
    wins: int
    losses: int
    unfinished: int
    score: float
    low: float
    high: float
    version: str = coin_envs.__version__
    lower_bound: bool = True
    note: str = LOWER_BOUND

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def exploit(
    id: str,
    agent: Any,
    steps: int | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    out: StrPath | None = None,
    *,
    progress_bar: bool = True,
) -> ExploitResult:
    """Train against a frozen agent as the id's preset does, and score the result. `out` is a file for it."""
    if out is not None and (out := output_file("out", out)).exists():
        raise FileExistsError(f"{out} exists already: choose another file")
    if overrides is not None and not isinstance(overrides, Mapping):
        raise ValueError(f"overrides must be a dict, not {checks.shown(overrides)}")
    changes = {**_FOR_SCORE_ALONE, **(overrides or {}), **({} if steps is None else {"total_steps": steps})}
    config = load_config(preset_for(id), changes, seed)
    target = agent_for(agent, config.game(), in_game_mode=True)
    league = League(config.league, {_TARGET: target})
    bar = ProgressBar(f"{config.id} best response", config.total_steps, progress_bar, opponent="the agent")

    def between_updates() -> None:
        league.latest_share = _WARM_UP_LATEST if model.trained_steps < _WARM_UP * config.total_steps else 0.0
        standing = league.standings[_TARGET]
        bar.show(model.trained_steps, standing.score if standing.games else None)

    with torch_threads(config.threads), bar.running():
        model = LeaguePPO(config, league)
        model.set_logger(Logger(None, []))
        model.finish_training(Hooks(between_updates, lambda: not bar.is_interrupted))

    response = model.snapshot("best response")

    def score(deterministic: bool, purpose: int) -> Any:
        response.deterministic = deterministic
        games, games_seed = config.final_games, seed_for(config, purpose)
        return coin_envs.evaluate(config.id, response, target, games, games_seed, **config.options)

    deterministic = max((True, False), key=lambda choice: score(choice, _TRIAL_GAMES).score)
    if out is not None:
        response.deterministic = deterministic
        write_agent(out, response)
    result = score(deterministic, FINAL_GAMES)
    counts = {name: getattr(result, name) for name in ("games", "wins", "losses", "unfinished", "score", "low", "high")}
    return ExploitResult(
        config.id, result.options, agent_fields(target), config.seed, model.trained_steps, deterministic, **counts
    )
