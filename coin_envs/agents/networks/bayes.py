"""The `bayes` network, whose memory is a public belief, and the best response to one. See `docs/bayes.md`."""

import functools
from typing import Any, Self

from ...core.game import Game
from ...core.jit.compiling import Array
from ...core.public_beliefs import BeliefNetworks, PublicBeliefs
from ...registry import make_game
from ..agent import Origin
from .network import LayerNetwork, Outputs


def public_beliefs(id: str, **rule_options: Any) -> PublicBeliefs:
    """Return an id's public beliefs, from which the trainer takes its examples."""
    return _beliefs_of(make_game(id, **rule_options))


def _beliefs_of(game: Game) -> PublicBeliefs:
    if (beliefs := game.public_beliefs) is None:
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
    _memory_size = 0  # The game fixes it, so it is known once the network is bound.

    @property
    def memory_size(self) -> int:
        return self._memory_size

    def bind(self, game: Game, origin: Origin | None) -> Self:
        beliefs = _beliefs_of(game)
        if game.observation != beliefs.observation:
            raise ValueError(f"the bayes network takes observation={beliefs.observation!r}")
        if origin is not None:
            beliefs.check_options(origin.options)
        network = super().bind(game, origin)
        network._memory_size = beliefs.memory_size
        network._compiled = beliefs.networks(self.tensors)
        return network

    @functools.cached_property
    def _compiled(self) -> BeliefNetworks:
        return _beliefs_of(self.game).networks(self.tensors)

    def forward(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        return Outputs(*self._compiled.decide(observations, memory, self.responds))

    def __getstate__(self) -> dict[str, Any]:
        """Leave the compiled form out of a pickle, since a later release may lay it out differently."""
        return {name: value for name, value in vars(self).items() if name != "_compiled"}


class BayesResponseNetwork(BayesNetwork):
    """A learned best response. It holds its target's policy network, and a value network trained against that."""

    kind = "bayes_response"
    responds = True
