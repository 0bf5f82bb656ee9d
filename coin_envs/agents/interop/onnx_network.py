"""A network that onnxruntime runs."""

import functools
import hashlib
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.jit.compiling import Array
from ...core.memory import games_at_once
from ...utils import checks, files
from ..agent import one_line
from ..networks.network import CACHE_SIZED_BATCH, Network, Outputs

MAX_WORKING_BYTES = 2048 * files.MEGABYTE
"""The most memory that the tensors of all ONNX agents in one process may take."""
MAX_TRIAL_SECONDS = 10
_TIMED_GAMES = 4

# These are the names of a graph's inputs, and then of its outputs.
OBSERVATION = "observation"
ACTION_MASK = "action_mask"
MEMORY = "memory"
LOGITS = "logits"
NEXT_MEMORY = "next_memory"
VALUE = "value"
MODULE_PREFIX = "step.module."
"""In the graph of a user's torch module, a weight's name is this followed by its name in the module."""


@functools.cache
def _runtime() -> Any:
    """Import onnxruntime, and give it a memory arena of limited size, so that no file can exhaust the machine."""
    runtime = checks.import_extra("onnxruntime", "onnx")
    runtime.disable_telemetry_events()
    place = runtime.OrtMemoryInfo("Cpu", runtime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, runtime.OrtMemType.DEFAULT)
    runtime.create_and_register_allocator(place, runtime.OrtArenaCfg({"max_mem": MAX_WORKING_BYTES}))
    return runtime


class Graph:
    """A serialised ONNX model that has passed `onnx_file`'s checks, and its session. Copies of an agent share it."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.digest = hashlib.sha256(data).hexdigest()
        runtime = _runtime()
        options = runtime.SessionOptions()
        # One thread is enough, because matches and training runs already spread over the cores by processes.
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.log_severity_level = 4  # Failures raise exceptions, so onnxruntime need not log them too.
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.add_session_config_entry("session.load_model_format", "ONNX")
        try:
            # Constant folding would run parts of the graph outside the limited arena.
            self.session = runtime.InferenceSession(
                data, options, ["CPUExecutionProvider"], disabled_optimizers=["ConstantFolding"], enable_fallback=False
            )
        except Exception as error:  # onnxruntime's errors have no common base class.
            raise ValueError(f"onnxruntime can't run it ({one_line(error)})") from None
        self.inputs = [each.name for each in self.session.get_inputs()]
        self.outputs = [each.name for each in self.session.get_outputs()]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data,)


class OnnxNetwork(Network):
    """Runs a graph that has the inputs and outputs of `docs/formats.md`, and takes observations of this shape."""

    def __init__(self, graph: Graph, action_count: int, memory_size: int, shape: tuple[int, ...]) -> None:
        self.graph = graph
        self.shape = shape
        self.has_values = VALUE in graph.outputs
        self.max_batch_size = games_at_once(CACHE_SIZED_BATCH, memory_size)
        self._action_count = action_count
        self._memory_size = memory_size
        self._run_within_the_time_limit()

    @property
    def action_count(self) -> int:
        return self._action_count

    @property
    def memory_size(self) -> int:
        return self._memory_size

    @property
    def digest(self) -> str:
        return self.graph.digest

    @property
    def module_weights(self) -> Mapping[str, Array]:
        onnx = checks.import_extra("onnx", "onnx")
        return {
            tensor.name.removeprefix(MODULE_PREFIX): onnx.numpy_helper.to_array(tensor)
            for tensor in onnx.ModelProto.FromString(self.graph.data).graph.initializer
            if tensor.name.startswith(MODULE_PREFIX)
        }

    def forward(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        outputs = self._run(observations.reshape(-1, *self.shape), masks, memory)
        values = outputs.get(VALUE)
        if values is not None and values.shape == (len(masks), 1):
            values = values[:, 0]
        return Outputs(outputs[LOGITS], values, outputs.get(NEXT_MEMORY, memory))

    def _run(self, observations: Array, masks: Array, memory: Array, options: Any = None) -> dict[str, Array]:
        available = {OBSERVATION: observations, ACTION_MASK: masks, MEMORY: memory}
        feed = {name: available[name] for name in self.graph.inputs}
        return dict(zip(self.graph.outputs, self.graph.session.run(self.graph.outputs, feed, options), strict=True))

    def _run_within_the_time_limit(self) -> None:
        observations = np.zeros((_TIMED_GAMES, *self.shape), np.float32)
        masks = np.ones((_TIMED_GAMES, self.action_count), bool)
        options = _runtime().RunOptions()
        timer = threading.Timer(MAX_TRIAL_SECONDS, setattr, (options, "terminate", True))
        timer.start()
        try:
            self._run(observations, masks, np.zeros((_TIMED_GAMES, self.memory_size), np.float32), options)
        except Exception as error:  # onnxruntime's errors have no common base class.
            if options.terminate:
                raise ValueError(f"its first few decisions took more than the limit of {MAX_TRIAL_SECONDS} s") from None
            limit = MAX_WORKING_BYTES // files.MEGABYTE
            raise ValueError(f"onnxruntime can't run it, within {limit:,} MB ({one_line(error)})") from None
        finally:
            timer.cancel()
