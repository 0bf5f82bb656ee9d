"""A network that onnxruntime runs."""

import contextlib
import functools
import hashlib
import threading
from collections.abc import Iterator
from typing import Any

from ...core.jit.compiling import Array
from ...utils import checks, files
from ..agent import one_line
from ..networks.network import CACHE_SIZED_BATCH, Network, Outputs

MAX_WORKING_BYTES = 2048 * files.MEGABYTE
"""The most memory that the tensors of all ONNX agents in one process may take."""
MAX_TRIAL_SECONDS = 10

# These are the names of a graph's inputs, and then of its outputs.
OBSERVATION = "observation"
ACTION_MASK = "action_mask"
MEMORY = "memory"
LOGITS = "logits"
NEXT_MEMORY = "next_memory"
VALUE = "value"


@functools.cache
def _runtime() -> Any:
    """Import onnxruntime, and give it a memory arena of limited size, so that no file can exhaust the machine."""
    runtime = checks.import_extra("onnxruntime", "onnx")
    runtime.disable_telemetry_events()
    place = runtime.OrtMemoryInfo("Cpu", runtime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, runtime.OrtMemType.DEFAULT)
    runtime.create_and_register_allocator(place, runtime.OrtArenaCfg({"max_mem": MAX_WORKING_BYTES}))
    return runtime


class Graph:
    """A serialised ONNX model that has passed `onnx_file`'s checks, and its session. Copies of an agent share it.

    Args:
        data: The model's bytes.
    """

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
    """Runs a graph that has the inputs and outputs of `docs/formats.md`.

    Args:
        graph: The checked graph.
        action_count: The number of its logits.
        memory_size: The width of its input `memory`, or 0 if it has none.
    """

    why_no_kind = "it is an ONNX graph"
    max_batch_size = CACHE_SIZED_BATCH

    def __init__(self, graph: Graph, action_count: int, memory_size: int) -> None:
        self.graph = graph
        self.has_values = VALUE in graph.outputs
        self._action_count = action_count
        self._memory_size = memory_size
        self._run_options: Any = None

    @property
    def action_count(self) -> int:
        return self._action_count

    @property
    def memory_size(self) -> int:
        return self._memory_size

    @property
    def digest(self) -> str:
        return self.graph.digest

    def forward(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        graph = self.graph
        available = {OBSERVATION: observations, ACTION_MASK: masks, MEMORY: memory}
        arrays = graph.session.run(graph.outputs, {name: available[name] for name in graph.inputs}, self._run_options)
        outputs = dict(zip(graph.outputs, arrays, strict=True))
        values = outputs.get(VALUE)
        if values is not None and values.shape == (len(masks), 1):
            values = values[:, 0]
        return Outputs(outputs[LOGITS], values, outputs.get(NEXT_MEMORY, memory))

    @contextlib.contextmanager
    def time_limit(self) -> Iterator[None]:
        """Abort `forward` with a ValueError once the block has run for `MAX_TRIAL_SECONDS`. Use it only on loading."""
        options = _runtime().RunOptions()
        timer = threading.Timer(MAX_TRIAL_SECONDS, setattr, (options, "terminate", True))
        self._run_options = options
        timer.start()
        try:
            yield
        except ValueError:
            if options.terminate:
                raise ValueError(f"its first few decisions took more than the limit of {MAX_TRIAL_SECONDS} s") from None
            raise
        finally:
            timer.cancel()
            self._run_options = None
