"""Traces one decision of a torch network into an ONNX graph.

A trace takes seconds, and a training run saves its network at every snapshot. So a user's module is traced with its
weights left open, under the names that they have in the module, and each later save only fills them in.
"""

import collections
import contextlib
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import onnx
import torch

from ...utils import checks
from ..agent import one_line
from ..networks.mlp import Mlp
from .library_internals import without_validation
from .onnx_network import ACTION_MASK, LOGITS, MEMORY, MODULE_PREFIX, NEXT_MEMORY, OBSERVATION, VALUE
from .torch_modules import DecisionModule, Normalise, Perceptron, Reshape, Staged, UserModule
from .torch_network import TorchNetwork, frozen_module

_OPSET = 20
# The example batch must be larger than 1, or the exporter treats its size as fixed.
_TRACED_ROWS = 7
_MAX_TRACES = 8

_traces: collections.deque[tuple[object, bytes]] = collections.deque(maxlen=_MAX_TRACES)
"""The latest graphs of users' modules, the newest first, each with the architecture that it was traced from."""


class _Signature(torch.nn.Module):
    """Wraps a module so that the graph has a memory and a value only if the module has them."""

    def __init__(self, step: DecisionModule) -> None:
        super().__init__()
        self.step = step

    def forward(self, observations: torch.Tensor, masks: torch.Tensor, memory: Any = None) -> list[torch.Tensor]:
        step = self.step
        memory = observations.flatten(1)[:, :0] if memory is None else memory
        logits, memory, values = step(observations, masks, memory, step.has_values)
        return [logits, *([memory] if step.memory_size else []), *([values] if step.has_values else [])]


def mlp_in_torch(mlp: Mlp, shape: tuple[int, ...]) -> TorchNetwork:
    """Return one of our MLPs as a torch network for observations of this shape, so that it can be exported."""
    stages = [] if mlp.normaliser is None else [Reshape((mlp.input_size,)), Normalise(*mlp.normaliser)]
    return TorchNetwork(Staged(stages, Perceptron(mlp)), shape, mlp.action_count)


def export(network: TorchNetwork, reuse_trace: bool) -> Any:
    """Trace a network into an `onnx.ModelProto` with the names of `docs/formats.md`. It has no metadata yet."""
    checks.import_extra("onnxscript", "onnx")
    try:
        with _tracing():
            if isinstance(network.module, UserModule):
                return _tidied(_graph_of_module(network, reuse_trace))
            return _tidied(_trace(network, optimize=True).model_proto)
    except Exception as error:
        cause = error.__cause__ or error
        raise ValueError(
            f"torch can't export it ({type(cause).__name__}: {one_line(cause)}). Its forward must be made of torch"
            " operations, for any number of games, with no branch on a tensor's values"
        ) from error


def _graph_of_module(network: TorchNetwork, reuse_trace: bool) -> Any:
    weights = {MODULE_PREFIX + name: array for name, array in network.module_weights.items()}
    architecture = _architecture_of(network)
    data = next((data for known, data in list(_traces) if reuse_trace and known == architecture), None)
    if data is None:
        program = _trace(network, optimize=False)
        graph = program.model.graph
        # The optimiser folds constants into each other. It leaves the weights alone once they are inputs.
        for name in [name for name in graph.initializers if name in weights]:
            value = graph.initializers.pop(name)
            value.const_value = None
            graph.inputs.append(value)
        program.optimize()
        data = program.model_proto.SerializeToString()
        _traces.appendleft((architecture, data))
    model = onnx.ModelProto.FromString(data)
    for each in [each for each in model.graph.input if each.name in weights]:
        model.graph.input.remove(each)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights[each.name], each.name))
    return model


def _architecture_of(network: TorchNetwork) -> object:
    """Describe all that a trace depends on, as far as the module's attributes show it."""
    parts = tuple(
        (name, type(part), tuple(item for item in vars(part).items() if isinstance(item[1], int | float | str)))
        for name, part in network.module.named_modules()
    )
    weights = tuple((name, array.shape, array.dtype) for name, array in network.module_weights.items())
    # Two names may stand for one weight, which the graph then holds under just one of them.
    distinct_weights = tuple(name for name, _ in network.module.named_parameters())
    return network.shape, network.action_count, parts, weights, distinct_weights


def _trace(network: TorchNetwork, optimize: bool) -> Any:
    """Return the network as torch's `ONNXProgram`."""
    step = frozen_module(network.module)
    step.prepare_export()
    inputs = {
        OBSERVATION: torch.zeros(_TRACED_ROWS, *network.shape),
        ACTION_MASK: torch.ones(_TRACED_ROWS, network.action_count, dtype=torch.bool),
    }
    if step.memory_size:
        inputs[MEMORY] = torch.zeros(_TRACED_ROWS, step.memory_size)
    return torch.onnx.export(
        _Signature(step).eval(),
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=[LOGITS, *[NEXT_MEMORY] * bool(step.memory_size), *[VALUE] * step.has_values],
        dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}] * len(inputs),
        opset_version=_OPSET,
        dynamo=True,
        optimize=optimize,
        verbose=False,
    )


@contextlib.contextmanager
def _tracing() -> Iterator[None]:
    """Silence the exporter's warnings about its own internals, and turn off checks that it can't trace."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with without_validation(torch.distributions.Distribution), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def _tidied(model: Any) -> Any:
    """Remove an unused mask input, and the exporter's notes, which hold the paths of the user's source files."""
    graph = model.graph
    if not any(ACTION_MASK in node.input for node in graph.node):
        graph.input.remove(next(each for each in graph.input if each.name == ACTION_MASK))
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    for each in (*graph.input, *graph.output):
        each.type.tensor_type.shape.dim[0].dim_param = "games"
    return model
