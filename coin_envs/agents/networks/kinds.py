"""The kinds of network, and how each is built from a blueprint."""

from ...core.game import Game
from ..blueprint import Blueprint
from .bayes import BayesNetwork, BayesResponseNetwork
from .entities import EntityNetwork
from .lstm import LstmNetwork
from .mlp import Mlp
from .network import LayerNetwork, Network
from .table import TableNetwork

_LAYER_NETWORKS: dict[str, type[LayerNetwork]] = {
    "entities": EntityNetwork,
    "lstm": LstmNetwork,
    "bayes": BayesNetwork,
    "bayes_response": BayesResponseNetwork,
    "table": TableNetwork,
}
KINDS = ("mlp", *_LAYER_NETWORKS)
"""The kinds of network that our file format holds."""


def build_network(blueprint: Blueprint, game: Game) -> Network:
    """Build the network for a game whose observations it fits. torch and onnxruntime are imported only if needed."""
    content = blueprint.content
    if blueprint.kind == "onnx":
        from ..interop.onnx_network import Graph, OnnxNetwork

        return OnnxNetwork(Graph(content["graph"]), content["actions"], content["memory_size"], blueprint.shape or ())
    if blueprint.kind != "network":
        from ..interop.torch_network import torch_network

        return torch_network(blueprint, game)
    architecture = content["architecture"]
    if architecture["kind"] != Mlp.kind:
        return _LAYER_NETWORKS[architecture["kind"]](content["tensors"], game)
    mlp = Mlp.from_tensors(content["tensors"], architecture.get("activation", "relu"), architecture.get("clip"))
    if mlp.input_size != game.observation_size:
        raise ValueError(f"its {mlp.input_size} inputs don't fit its observation_shape {list(game.layout.shape)}")
    return mlp
