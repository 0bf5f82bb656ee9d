"""`exploitability`: the exact answer where the game is small enough, and else a local best response."""

from typing import Any

from ..agents.loading import load_agent
from ..agents.solving import require_probabilities
from ..registry import make_game
from ..utils import checks
from ..utils.jobs import MAX_JOBS
from ..utils.limits import DEFAULT_RESPONSE_GAMES, DEFAULT_ROLLOUTS, MAX_ROLLOUTS
from .arena import Progress, pairs_for
from .exact import Exploitability, solve
from .exact_tree import TooLargeError
from .local_best_response import LocalBestResponse, local_best_response

METHODS = ("auto", "exact", "local")


def exploitability(
    id: str,
    agent: Any,
    *,
    observation: str | None = None,
    deterministic: bool = False,
    method: str = "auto",
    games: int = DEFAULT_RESPONSE_GAMES,
    rollouts: int = DEFAULT_ROLLOUTS,
    seed: int | None = 0,
    jobs: int = 1,
    progress: Progress | None = None,
    **rule_options: Any,
) -> Exploitability | LocalBestResponse:
    """Measure what an agent loses to an opponent that knows its action probabilities, but sees no secrets.

    Args:
        id: The env id.
        agent: Any spec whose probabilities are known: a bot, a network or a `Policy`, with or without a memory.
        observation: The mode for an agent that names none.
        deterministic: Score a network that always takes its likeliest action.
        method: "exact", "local" for a local best response, or "auto" for the first of those that the game allows.
            The next five arguments are for a local best response.
        games: How many it plays; an odd number is rounded up.
        rollouts: The most that it gives an action at one decision. More make it stronger and slower.
        seed: Of its games and roll-outs; None for a random one.
        jobs: Worker processes. The result is the same for any number.
        progress: A function that is told how many games have been played, and how many there are.
        **rule_options: The game's own, such as `max_turns`.

    Returns:
        A result with `exploitability`, `score` and `lower_bound`. If that is True, `low` and `high` are the score's 95%
        interval. `docs/exploitability.md` lists the other fields.
    """
    game = make_game(id, **rule_options)
    checks.one_of("method", method, METHODS)
    pairs, seed = pairs_for(games), checks.seed_or_entropy(seed)
    rollouts = checks.whole_number("rollouts", rollouts, 1, MAX_ROLLOUTS)
    jobs = checks.whole_number("jobs", jobs, 1, MAX_JOBS)
    if progress is not None and not callable(progress):
        raise ValueError(f"progress must be a function (done, total), not {checks.shown(progress)}")
    player = load_agent(agent, id, 0, observation, deterministic, **game.options)
    require_probabilities(player)
    if method != "local":
        try:
            return solve(player)
        except TooLargeError:
            if method == "exact" or game.secrets is None:
                raise
    if game.secrets is None:
        raise ValueError(f"{game.id} has no local best response; `coin-train exploit` gives a lower bound")
    return local_best_response(player, pairs, rollouts, seed, jobs, progress)
