"""An agent that onnxruntime runs."""

import copy
import dataclasses
import functools
import hashlib
import threading
from typing import Any, Self

from ..core.game import Game
from ..core.jit.compiling import Array
from ..utils import checks, files
from .runtime_agent import Outputs, RuntimeAgent, one_line
from .trained import Origin

MAX_WORKING_BYTES = 2048 * files.MEGABYTE
"""For the tensors of all of a process's ONNX agents."""
MAX_TRIAL_SECONDS = 10

OBSERVATION, ACTION_MASK, MEMORY = "observation", "action_mask", "memory"
LOGITS, NEXT_MEMORY, VALUE = "logits", "next_memory", "value"


@functools.cache
def _runtime() -> Any:
    """onnxruntime, with a pool of memory that a graph can't outgrow."""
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
        self.data, self.digest = data, hashlib.sha256(data).hexdigest()
        runtime = _runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # Matches and seeds already share the cores
        options.log_severity_level = 4  # Failures are raised, so it need not print them too
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.add_session_config_entry("session.load_model_format", "ONNX")
        try:
            # Folding constants would run the graph outside that pool.
            self.session = runtime.InferenceSession(
                data, options, ["CPUExecutionProvider"], disabled_optimizers=["ConstantFolding"], enable_fallback=False
            )
        except Exception as error:  # Its errors have no base class of their own
            raise ValueError(f"onnxruntime can't run it ({one_line(error)})") from None
        self.inputs = [each.name for each in self.session.get_inputs()]
        self.outputs = [each.name for each in self.session.get_outputs()]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data,)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class OnnxAgent(RuntimeAgent):
    """Plays one graph, with the inputs and outputs of `docs/formats.md`.

    Args:
        name: The agent's name.
        graph: The checked graph.
        shape: The shape of one observation.
        actions: How many logits it gives.
        memory_size: The width of its `memory`; 0 if it has none.
        origin: What its metadata says it was trained on.
    """

    _run_options: Any = None

    def __init__(
        self, name: str, graph: Graph, shape: tuple[int, ...], actions: int, memory_size: int, origin: Origin
    ) -> None:
        super().__init__(name, shape, origin)
        self.graph, self._actions, self.memory_size = graph, actions, memory_size
        self.has_values = VALUE in graph.outputs
        self.try_out()

    @property
    def action_count(self) -> int:
        return self._actions

    @property
    def weights_digest(self) -> str:
        return self.graph.digest

    def bind(self, game: Game) -> Self:
        """Rule options that its file leaves out are taken to be the game's."""
        assert self.origin is not None
        agent = copy.copy(self)
        agent.origin = dataclasses.replace(self.origin, options={**game.options, **self.origin.options})
        return super(OnnxAgent, agent).bind(game)

    def try_out(self) -> None:
        trial = copy.copy(self)
        trial._run_options = options = _runtime().RunOptions()
        timer = threading.Timer(MAX_TRIAL_SECONDS, setattr, (options, "terminate", True))
        timer.start()
        try:
            super(OnnxAgent, trial).try_out()
        except ValueError:
            if options.terminate:
                raise ValueError(f"a first few decisions took more than the limit of {MAX_TRIAL_SECONDS} s") from None
            raise
        finally:
            timer.cancel()

    def outputs(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        graph, offered = self.graph, {OBSERVATION: observations, ACTION_MASK: masks, MEMORY: memory}
        arrays = graph.session.run(graph.outputs, {name: offered[name] for name in graph.inputs}, self._run_options)
        given = dict(zip(graph.outputs, arrays, strict=True))
        values = given.get(VALUE)
        if values is not None and values.shape == (len(masks), 1):
            values = values[:, 0]
        return Outputs(given[LOGITS], given.get(NEXT_MEMORY, memory), values)
