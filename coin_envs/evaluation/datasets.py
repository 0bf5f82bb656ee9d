"""The decisions of a match, as arrays to learn from."""

from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..core.status import FORFEIT
from ..utils import checks
from ..utils.limits import DEFAULT_GAMES, MAX_DATASET_BYTES
from .arena import Arena, pairs_for
from .pairs import pair_seeds, play_pairs
from .results import agent_fields


def collect(
    id: str,
    a: Any,
    b: Any,
    games: int = DEFAULT_GAMES,
    seed: int | None = 0,
    observation: str | None = None,
    *,
    deterministic: bool = False,
    **options: Any,
) -> dict[str, Array]:
    """Play the match that `evaluate` would, and return its decisions as arrays that `numpy.savez` can store.

    Args:
        observation: The mode of the returned observations, and of any agent that names none.

    Returns:
        A row for each action played: the acting seat's float32 `observations` and boolean `action_masks`, its
        `actions`, the index of its game as `games`, the `seats`, the `agents` (0 for `a`, 1 for `b`) and the `returns`,
        which are the acting seat's final reward. Games are interleaved, and each one's rows are in the order of play.
    """
    arena = Arena(id, {**options, "observation": observation})
    pairs = pairs_for(games)
    seeds = pair_seeds(checks.seed_or_entropy(seed), pairs)
    agents = arena.agent(a, deterministic), arena.agent(b, deterministic)
    decisions = _Decisions(arena.game, 2 * pairs)
    played = play_pairs(arena.game, *agents, seeds, arena.first, arena.illegal, turn=decisions.play)
    agent_fields(agents, (a, b), [agents], [played])  # This warns of forfeits, which spoil the returns.

    data = decisions.arrays()
    data["agents"] = (data["games"] + data["seats"]) % 2  # `a` has seat 0 in each pair's first game.
    outcomes = played.outcomes.ravel()[data["games"]]
    data["returns"] = np.where(data["agents"] == 0, outcomes, -outcomes).astype(np.float32)
    return data


class _Decisions:
    """Keeps the decisions of a match of so many games, in the order in which its batches play them."""

    def __init__(self, game: Game, games: int) -> None:
        self._game = game
        self._games = games
        self._rows = 0
        types = {
            "observations": np.dtype((np.float32, game.layout.shape)),
            "action_masks": np.dtype((bool, (game.action_count,))),
            **dict.fromkeys(("actions", "games", "seats"), np.dtype(np.int64)),
        }
        self._most_rows = MAX_DATASET_BYTES // sum(type.itemsize for type in types.values())
        # Memory is used only once it is written. Joining many small arrays at the end would take twice as much.
        room = min(self._most_rows, games * game.max_steps)
        self._arrays = {name: np.empty(room, type) for name, type in types.items()}

    def play(self, agent: Agent, games: GameBatch, rows: Array, seat: int, indices: Array) -> None:
        """Let the agent make one decision in each of these games, as a `Turn`, and keep it."""
        rows = games.waiting(rows, seat)
        if not len(rows):
            return
        observations, masks = games.observe(rows, seat, self._game)
        agent.play(games, rows, seat, 1)
        # An illegal action that forfeits the game is never played, so it has no row.
        if not (is_played := games.status["reason"][rows] != FORFEIT).all():
            rows, observations, masks = rows[is_played], observations[is_played], masks[is_played]
        start = self._rows
        self._rows += len(rows)
        # The games that have begun show early whether all of them will be too many.
        if self._rows * self._games > self._most_rows * (int(indices[-1]) + 1):
            raise ValueError(
                f"the decisions of {self._games:,} such games are past the limit of {MAX_DATASET_BYTES // 2**30} GB for"
                " a dataset: collect fewer games at a time, each time with another seed"
            )
        columns = observations, masks.view(bool), games.records["last_action"][rows], indices[rows], seat
        for array, values in zip(self._arrays.values(), columns, strict=True):
            array[start : self._rows] = values

    def arrays(self) -> dict[str, Array]:
        """Give back the room that was not needed, and return the arrays."""
        for array in self._arrays.values():
            array.resize((self._rows, *array.shape[1:]), refcheck=False)
        return self._arrays
