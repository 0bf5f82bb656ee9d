"""Our ONNX format: one time step of any network, with our metadata in the same file. See `docs/formats.md`."""

import math
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict

from ...core.game import Game
from ...core.status import MAX_ACTIONS
from ...utils import checks, formats
from ...version import __version__
from ..agent import one_line
from ..blueprint import Blueprint, Origin
from ..networks.file_format import METADATA_KEY, Name
from ..policy import MAX_MEMORY_SIZE
from .onnx_network import ACTION_MASK, LOGITS, MEMORY, NEXT_MEMORY, OBSERVATION, VALUE

FORMAT_VERSION = 1
MAX_NODES = 10_000
MAX_TENSOR_NUMBERS = 2**26
MAX_OBSERVATION_NUMBERS = 2**20

_STANDARD_DOMAINS = ("", "ai.onnx")
_RANDOM_OPERATORS = ("Bernoulli", "Dropout", "Multinomial", "Random")
_NOT_FOR_NUMBERS = ("ImageDecoder", "Optional", "Regex", "Sequence", "String", "TfIdf")
_PLAIN_ATTRIBUTES = ("FLOAT", "FLOATS", "INT", "INTS", "STRING", "STRINGS", "TENSOR")


class _Metadata(BaseModel):
    model_config = ConfigDict(strict=True)
    format_version: int
    package_version: str | None = None
    id: Name
    options: dict[str, Any] = {}
    observation: Name
    deterministic: bool = False


def with_metadata(model: Any, game: Game, deterministic: bool) -> bytes:
    """Return the file for an `onnx.ModelProto` that plays this game in its observation mode."""
    metadata = _Metadata(
        format_version=FORMAT_VERSION,
        package_version=__version__,
        id=game.id,
        options=game.options,
        observation=game.observation,
        deterministic=deterministic,
    )
    del model.metadata_props[:]
    model.metadata_props.add(key=METADATA_KEY, value=metadata.model_dump_json(exclude_defaults=True))
    return bytes(model.SerializeToString())


def read_onnx(data: bytes, name: str) -> Blueprint:
    """Check an ONNX file. Only a graph that has passed these checks is handed to onnxruntime."""
    onnx = checks.import_extra("onnx", "onnx")
    try:
        model = onnx.ModelProto.FromString(data)
    except Exception as error:  # This is protobuf's DecodeError, or an error for text that is not UTF-8.
        raise ValueError(f"not a whole ONNX file ({one_line(error)})") from None
    text = next((entry.value for entry in model.metadata_props if entry.key == METADATA_KEY), None)
    if text is None:
        raise ValueError(
            f"not a coin-envs agent: it has no metadata key {METADATA_KEY}; write it with coin_training.save_agent, or"
            " add the key as docs/formats.md shows"
        )
    metadata = formats.parse(_Metadata, formats.load_json(text), FORMAT_VERSION, "a coin-envs agent")
    _check_operators(onnx, model)
    shape, action_count, memory_size = _read_signature(onnx, model.graph)
    # onnxruntime gets only the graph and its versions, because it could take settings from a model's metadata.
    opsets = [opset for opset in model.opset_import if opset.domain in _STANDARD_DOMAINS]
    bare = onnx.ModelProto(ir_version=model.ir_version, opset_import=opsets, graph=model.graph)
    bare.DiscardUnknownFields()
    origin = Origin(metadata.id, metadata.options, metadata.observation)
    content = {"graph": bare.SerializeToString(), "actions": action_count, "memory_size": memory_size}
    return Blueprint("onnx", content, name, origin.observation, True, shape, origin, metadata.deterministic)


def _check_operators(onnx: Any, model: Any) -> None:
    """Refuse anything but a bounded, deterministic graph of standard operators, which reads no other file."""
    graph = model.graph
    if model.functions:
        raise ValueError("it defines functions; inline them with onnx.inliner.inline_local_functions")
    if graph.sparse_initializer:
        raise ValueError("it has sparse weights; store them as dense tensors")
    if len(graph.node) > MAX_NODES:
        raise ValueError(f"it has {len(graph.node):,} nodes, and the limit is {MAX_NODES:,}")
    plain_attributes = [getattr(onnx.AttributeProto, kind) for kind in _PLAIN_ATTRIBUTES]
    for node in graph.node:
        operator = checks.shown(node.op_type)
        if node.domain not in _STANDARD_DOMAINS or not (isinstance(node.op_type, str) and onnx.defs.has(node.op_type)):
            raise ValueError(
                f"its operator {operator}, of the domain {checks.shown(node.domain)}, is not standard ONNX"
            )
        is_inert = node.op_type == "Dropout" and len(node.input) < 3  # Dropout is off without its third input.
        if node.op_type.startswith(_RANDOM_OPERATORS) and not is_inert:
            raise ValueError(f"its operator {operator} is random; give logits, and the env's seed draws the action")
        if any(word in node.op_type for word in _NOT_FOR_NUMBERS) and node.op_type != "ReverseSequence":
            raise ValueError(f"its operator {operator} works on more than tensors of numbers")
        for attribute in node.attribute:
            if attribute.HasField("g") or attribute.graphs:
                raise ValueError(
                    f"its operator {operator} has a subgraph; export one time step, with no loop or branch"
                )
            if (
                attribute.type not in plain_attributes
                or attribute.HasField("sparse_tensor")
                or attribute.sparse_tensors
            ):
                raise ValueError(
                    f"its operator {operator} has an attribute that is not numbers, text or a dense tensor"
                )
    for tensor in _tensors(graph):
        if tensor.external_data or tensor.data_location != onnx.TensorProto.DEFAULT:
            raise ValueError("it keeps weights in another file, which we never read; save it without external data")
        if min(tensor.dims, default=0) < 0 or math.prod(tensor.dims) > MAX_TENSOR_NUMBERS:
            raise ValueError(f"a tensor may hold {MAX_TENSOR_NUMBERS:,} numbers, not {checks.shown([*tensor.dims])}")


def _tensors(graph: Any) -> Iterator[Any]:
    yield from graph.initializer
    for node in graph.node:
        for attribute in node.attribute:
            yield from (attribute.t, *attribute.tensors)


def _read_signature(onnx: Any, graph: Any) -> tuple[tuple[int, ...], int, int]:
    """Check the inputs and outputs. Return the observation's shape, the number of actions and the memory's size."""
    weights = {tensor.name for tensor in graph.initializer}
    inputs = {each.name: each.type.tensor_type for each in graph.input if each.name not in weights}
    outputs = {each.name: each.type.tensor_type for each in graph.output}
    for role, given, known in (
        ("inputs", inputs, (OBSERVATION, ACTION_MASK, MEMORY)),
        ("outputs", outputs, (LOGITS, NEXT_MEMORY, VALUE)),
    ):
        if known[0] not in given or not set(given) <= set(known):
            raise ValueError(
                f"its {role} must be {known[0]} and optionally {known[1]} and {known[2]}; not {checks.shown([*given])}"
            )
    if (MEMORY in inputs) != (NEXT_MEMORY in outputs):
        raise ValueError(f"it must have both the input {MEMORY} and the output {NEXT_MEMORY}, or neither")
    for name, tensor in (inputs | outputs).items():
        kind, code = ("bool", onnx.TensorProto.BOOL) if name == ACTION_MASK else ("float32", onnx.TensorProto.FLOAT)
        if tensor.elem_type != code:
            raise ValueError(f"its {name} must be a tensor of {kind}")
    shape = _row_shape(OBSERVATION, inputs[OBSERVATION], MAX_OBSERVATION_NUMBERS)
    memory = _row_shape(MEMORY, inputs[MEMORY], MAX_MEMORY_SIZE) if MEMORY in inputs else (0,)
    return shape, math.prod(_row_shape(LOGITS, outputs[LOGITS], MAX_ACTIONS)), math.prod(memory)


def _row_shape(name: str, tensor: Any, limit: int) -> tuple[int, ...]:
    """Return a tensor's shape for one game. ONNX gives a dynamic dimension the `dim_value` 0."""
    batch, *shape = [dimension.dim_value for dimension in tensor.shape.dim] or [0]
    if batch or not shape or min(shape) < 1 or math.prod(shape) > limit:
        stated = [dimension.dim_param or dimension.dim_value for dimension in tensor.shape.dim]
        raise ValueError(
            f"its {name} must have a dynamic first dimension for the games, then fixed ones of at most {limit:,}"
            f" numbers in all; not the shape {checks.shown(stated)}"
        )
    return tuple(shape)
