"""The config keys and the limits that the three baselines share."""

from typing import Any

from coin_training import Context, Learner, Network

COMMON_KEYS: tuple[str, ...] = (
    *("network", "layers", "activation", "init", "device", "precision", "averaging"),
    *("n_envs", "batch_size", "optimizer", "learning_rate", "vf_coef", "max_grad_norm", "gamma"),
    *("turn_cost", "final_turn_cost", "plain_start", "plain_end"),
)
"""The config keys that all three read."""

_NO_MEMORY = "mmd, psro and nfsp need a network without a memory, such as mlp"


class Baseline(Learner):
    """A self-play method that learns from single decisions, and so can't train a network that has a memory."""

    def __init__(self, context: Context) -> None:
        if context.target is not None:
            raise ValueError("mmd, psro and nfsp learn only by self-play, so exploit can't use them: unset algorithm")
        super().__init__(context)

    @classmethod
    def check(cls, config: Any, init: Any) -> None:
        super().check(config, init)
        if config.network == "lstm":
            raise ValueError(_NO_MEMORY)

    def new_network(self, name: str = "policy") -> Network:
        network = super().new_network(name)
        if network.memory_size:  # A user's network shows its memory only once it is built.
            raise ValueError(_NO_MEMORY)
        return network
