"""The kind `table`: a policy that lists its answer to every observation, as the solution of a small game does."""

import functools
from collections.abc import Mapping

import numpy as np

from ...core.game import Game
from ...core.jit.compiling import Array
from .network import LayerNetwork, Outputs

_MIN_PROBABILITY = 1e-30  # Logits must be finite.


class TableNetwork(LayerNetwork):
    """Looks up each game's row by its observation and action mask. `docs/formats.md` lists the tensors."""

    kind = "table"
    format_version = 4

    def __init__(self, tensors: Mapping[str, Array], game: Game) -> None:
        super().__init__(tensors, game)
        rows = len(self.tensors.get("observations", ()))
        actions = game.action_count
        widths = {"observations": game.observation_size, "action_masks": actions, "probabilities": actions, "values": 1}
        self.check_shapes({name: (rows, width) for name, width in widths.items()})

    @functools.cached_property
    def _rows(self) -> dict[bytes, int]:
        """The row for each observation and mask. A caller of `predict` may give no mask, and so allow every action."""
        observations = self.tensors["observations"]
        masks = self.tensors["action_masks"] > 0
        unmasked = {key: row for row, key in enumerate(_keys(observations, np.ones_like(masks)))}
        return unmasked | {key: row for row, key in enumerate(_keys(observations, masks))}

    def forward(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        try:
            rows = [self._rows[key] for key in _keys(observations, masks)]
        except KeyError:
            raise ValueError("its table has no row for this position: play the rules that it was made for") from None
        logits = np.log(np.maximum(self.tensors["probabilities"][rows], _MIN_PROBABILITY), dtype=np.float64)
        return Outputs(logits, self.tensors["values"][rows, 0], memory)


def _keys(observations: Array, masks: Array) -> list[bytes]:
    return [observation.tobytes() + mask.tobytes() for observation, mask in zip(observations, masks, strict=True)]
