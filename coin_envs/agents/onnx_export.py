"""Traces one decision of a torch network into an ONNX graph."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import torch

from ..utils import checks
from .onnx_agent import ACTION_MASK, LOGITS, MEMORY, NEXT_MEMORY, OBSERVATION, VALUE
from .runtime_agent import one_line
from .torch_agent import TorchAgent, frozen_module
from .torch_steps import Step

_OPSET = 20
_TRACED_ROWS = 7
"""The exporter would take a batch of 0 or 1 for a fixed size."""


class _Signature(torch.nn.Module):
    """A step with only the inputs and outputs that it has."""

    def __init__(self, step: Step) -> None:
        super().__init__()
        self.step = step

    def forward(self, observations: torch.Tensor, masks: torch.Tensor, memory: Any = None) -> list[torch.Tensor]:
        step = self.step
        memory = observations.flatten(1)[:, :0] if memory is None else memory
        logits, memory, values = step(observations, masks, memory, step.has_values)
        return [logits, *([memory] if step.memory_size else []), *([values] if step.has_values else [])]


def export(agent: TorchAgent) -> Any:
    """An `onnx.ModelProto` of the agent's network, with the names of `docs/formats.md` and no metadata.

    Args:
        agent: The network to trace.

    Returns:
        The graph, not yet checked against the agent.
    """
    checks.import_extra("onnxscript", "onnx")
    assert agent.shape is not None
    step = frozen_module(agent.step)
    step.prepare_export()
    inputs = {
        OBSERVATION: torch.zeros(_TRACED_ROWS, *agent.shape),
        ACTION_MASK: torch.ones(_TRACED_ROWS, agent.action_count, dtype=torch.bool),
    }
    if step.memory_size:
        inputs[MEMORY] = torch.zeros(_TRACED_ROWS, step.memory_size)
    try:
        with _tracing():
            program: Any = torch.onnx.export(
                _Signature(step).eval(),
                tuple(inputs.values()),
                input_names=list(inputs),
                output_names=[LOGITS, *[NEXT_MEMORY] * bool(step.memory_size), *[VALUE] * step.has_values],
                dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}] * len(inputs),
                opset_version=_OPSET,
                dynamo=True,
                verbose=False,
            )
    except Exception as error:
        cause = error.__cause__ or error
        raise ValueError(
            f"torch can't export it ({type(cause).__name__}: {one_line(cause)}). Its forward must be made of torch"
            " operations, for any number of games, with no branch on a tensor's values"
        ) from error
    return _tidied(program.model_proto)


@contextlib.contextmanager
def _tracing() -> Iterator[None]:
    """Silence the exporter's remarks on itself, and stop distributions from checking values, which can't be traced."""
    distribution, logger = torch.distributions.Distribution, logging.getLogger("torch.onnx")
    validates, level = distribution._validate_args, logger.level
    distribution.set_default_validate_args(False)
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        distribution.set_default_validate_args(validates)
        logger.setLevel(level)


def _tidied(model: Any) -> Any:
    """Without unused masks, and without the exporter's notes, which hold the paths of the user's source files."""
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
