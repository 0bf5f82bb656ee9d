"""Finds out whether a game writes a full state, or only repeats what seat 0 sees and so leaves out its secrets."""

import numpy as np

from ..utils.game_caches import game_cache
from .batch_record import RANDOM
from .contract import no_secrets
from .game import Game
from .game_batch import GameBatch

_GAMES = 32
_ROUNDS = 16


@game_cache(16)
def lacks_full_state(game: Game) -> bool:
    """Return whether the game has secrets, and yet its full state equals seat 0's observation in some random games."""
    modes = [game.with_observation(mode) for mode in game.modes if game.layout_of(mode) == game.state_layout]
    if game.functions.resample is no_secrets or not modes:
        return False
    games = GameBatch(game, _GAMES)
    games.seed(games.rows, games.rows)
    games.deal(games.rows)
    for seat in (0, 1) * _ROUNDS:
        states = games.full_states(games.rows).ravel()
        modes = [mode for mode in modes if np.array_equal(games.observe(games.rows, 0, mode)[0].ravel(), states)]
        games.play_bot(games.rows, seat, RANDOM, 1)
    return bool(modes)


def require_full_state(game: Game) -> None:
    if lacks_full_state(game):
        raise ValueError(
            f"{game.id} has no full state: it would be only seat 0's observation, without the secrets. Have its"
            " layout_of(FULL_STATE) return a layout with them, and observe write them when rules.mode is len(modes)"
        )
