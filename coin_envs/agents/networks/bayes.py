"""The `bayes` network, whose memory is a public belief, and the best response to one. See `docs/opponents.md`."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...core.game import Game
from ...core.jit.compiling import Array
from ...registry import make_game
from .network import LayerNetwork, Outputs

if TYPE_CHECKING:
    from ...games.which_coin.bayes.model import BeliefNetworks, PublicBeliefs


def public_beliefs(id: str, **rule_options: Any) -> "PublicBeliefs":
    """Return an id's public beliefs, from which the trainer takes its examples."""
    return _beliefs_of(make_game(id, **rule_options))


def _beliefs_of(game: Game) -> "PublicBeliefs":
    beliefs: PublicBeliefs | None = game.public_beliefs
    if beliefs is None:
        raise ValueError(f"{game.id} has no public beliefs, which the bayes network needs")
    return beliefs


class BayesNetwork(LayerNetwork):
    """Keeps a distribution over the game's hidden state in its memory, and updates it by Bayes' rule.

    The logits are those of a policy network, given that public belief and the seat's own private information.
    """

    kind = "bayes"
    format_version = 3
    responds = False
    """Whether the seat plays a best response to the policy network, by asking the value network about each action."""

    def __init__(self, tensors: Mapping[str, Array], game: Game) -> None:
        super().__init__(tensors, game)
        beliefs = _beliefs_of(game)
        if game.observation != beliefs.observation:
            raise ValueError(f"the bayes network takes observation={beliefs.observation!r}")
        self._compiled = beliefs.networks(self.tensors)

    @property
    def memory_size(self) -> int:
        return _beliefs_of(self.game).memory_size

    def check_trained_options(self, options: Mapping[str, Any]) -> None:
        _beliefs_of(self.game).check_options(options)

    @functools.cached_property
    def _compiled(self) -> "BeliefNetworks":
        return _beliefs_of(self.game).networks(self.tensors)

    def forward(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        return Outputs(*self._compiled.decide(observations, memory, self.responds))

    def __getstate__(self) -> dict[str, Any]:
        """Leave the compiled form out of a pickle, since its key in the policy cache is unique only in this process."""
        return {name: value for name, value in vars(self).items() if name != "_compiled"}


class BayesResponseNetwork(BayesNetwork):
    """A learned best response. It holds its target's policy network, and a value network trained against that."""

    kind = "bayes_response"
    responds = True
