"""A learned best response: how much a fresh agent can take from a frozen one."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import coin_envs
from coin_envs.utils import checks, files
from coin_envs.utils.agent_paths import output_file

from ..algorithms.best_response import FOR_SCORE_ALONE, train_response
from ..settings.agents import check_start, load_opponent, load_start
from ..settings.config import Config, load_config, preset_for, presets, read_overrides, resolve
from ..settings.sizes import check_room
from .progress import ProgressBar
from .threads import torch_threads
from .trainer import FINAL_GAMES, TRIAL_GAMES, score

LOWER_BOUND = "This is a lower bound: more training, or a better learner, may take more from the agent."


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
    start: str | None = None
    """The agent whose weights it started from."""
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
    out: files.StrPath | None = None,
    *,
    progress_bar: bool = True,
) -> ExploitResult:
    """Train our strongest learner against one frozen agent, and score it on fresh games.

    Args:
        id: The env id.
        agent: Any agent spec. One that takes no mask gets a random legal action for each illegal one.
        steps: How long to train; by default, as the id's `-exploit` preset says.
        seed: Instead of that preset's.
        overrides: Config keys to change. `observation` is the mode of `agent`, and not the learner's.
        out: A new file for the best response.
        progress_bar: Whether to show progress on standard error.

    Returns:
        The best response's `score`, with a 95% interval from `low` to `high`. It is a lower bound.
    """
    path = None if out is None else output_file("out", out, other_formats=(".zip", ".onnx"))
    if path is not None and path.exists():
        raise FileExistsError(f"{path} exists already: choose another file")
    changes: dict[str, Any] = read_overrides(overrides) | ({} if steps is None else {"total_steps": steps})
    target_mode = changes.pop("observation", None)
    learners = _learners(id, changes | ({} if seed is None else {"seed": seed}))
    for learner in learners:
        check_room(learner)
    target = load_opponent(learners[0], agent, target_mode)
    trained = [(learner, *_train(learner, target, progress_bar)) for learner in learners]

    def match(config: Config, response: Any, deterministic: bool, purpose: int) -> Any:
        response.deterministic = deterministic
        return score(config, response, target, config.final_games, purpose)

    config, response, steps_taken, deterministic = max(
        ((*each, choice) for each in trained for choice in (True, False)),
        key=lambda candidate: match(candidate[0], candidate[1], candidate[3], TRIAL_GAMES).score,
    )
    if path is not None:
        response.deterministic = deterministic
        response.save(path)
    result = match(config, response, deterministic, FINAL_GAMES)
    counts = {name: getattr(result, name) for name in ("games", "wins", "losses", "unfinished", "score", "low", "high")}
    return ExploitResult(
        config.id,
        result.options,
        result.agents[1],
        config.seed,
        steps_taken,
        deterministic,
        **counts,
        start=config.init,
    )


def _train(config: Config, target: Any, progress_bar: bool) -> tuple[Any, int]:
    """One learner's response, and the steps that it took."""
    if (start := load_start(config)) is not None:
        check_start(config, start)
    bar = ProgressBar(f"{config.id} best response", config.total_steps, progress_bar, opponent="the agent")
    with torch_threads(config), bar.running():
        model = train_response(config, target, start, bar.show, lambda: not bar.is_interrupted)
    return model.snapshot("best response"), model.trained_steps


def _learners(id: Any, changes: dict[str, Any]) -> list[Config]:
    """The id's `-exploit` presets, or else its standard one, or for a game from outside the defaults."""
    id = coin_envs.id_in_any_case(id) if isinstance(id, str) else checks.one_of("the id", id, coin_envs.IDS)
    if (standard := preset_for(id)) is None:
        return [resolve({"id": id} | FOR_SCORE_ALONE | changes, changes)]
    names = [name for name in presets() if name.startswith(f"{standard}-exploit")]
    # The shipped agent's weights fit only its own architecture, so `layers` alone asks for a fresh MLP.
    if not names or ("layers" in changes and "network" not in changes and not changes.get("init")):
        # A standard preset is tuned for longer runs, and a short one loses strength on two threads.
        return [load_config(standard, FOR_SCORE_ALONE | {"threads": 1} | changes)]
    fresh = {"init": None} if {"layers", "network"} & set(changes) else {}
    chosen = names[:1] if fresh or "init" in changes else names
    return [load_config(name, FOR_SCORE_ALONE | fresh | changes) for name in chosen]
