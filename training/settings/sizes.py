"""Refuses a config whose agent could not be loaded, or whose rollouts would not fit in memory."""

import contextlib
import itertools
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING

import coin_envs
from coin_envs.utils import checks, files

if TYPE_CHECKING:
    from .config import Config

_FLOAT = 4
_GIGABYTE = 2**30
_MAX_ROLLOUT_BYTES = 8 * _GIGABYTE
_STEP_BYTES = 48  # A decision's own numbers, and the indices that shuffle them
_SPARE = 0.99  # Of an agent file's limit; the rest is for its header and biases
_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_sizes(config: "Config") -> None:
    """The limits that hold on every machine."""
    observation_size = math.prod(coin_envs.describe(**config.game_keywords()).observation.shape)
    if (size := config.n_envs * config.n_steps * observation_size * _FLOAT) > _MAX_ROLLOUT_BYTES:
        raise ValueError(f"n_envs x n_steps observations take {size / _GIGABYTE:.0f} GB; the limit is 8")


def check_room(config: "Config", runs: int = 1) -> None:
    """Before any work: what the run writes must load again, and so many runs at once must fit in this machine."""
    game = coin_envs.describe(**config.game_keywords())
    inputs, actions = math.prod(game.observation.shape), game.action_count
    if config.n_envs * inputs > checks.MAX_BATCH_NUMBERS:
        raise ValueError(
            f"with observations of {inputs:,} numbers, n_envs may be {checks.MAX_BATCH_NUMBERS // inputs:,}"
        )
    weights, activations = _network_size(config, inputs, actions)
    if weights * _FLOAT > _SPARE * files.MAX_AGENT_BYTES:
        raise ValueError(
            f"layers={config.layers} on {inputs:,} inputs make an agent of {weights * _FLOAT // files.MEGABYTE} MB, and"
            f" the limit for loading one is {files.MAX_AGENT_BYTES // files.MEGABYTE} MB: use narrower layers"
        )
    memory = 2 * config.layers[-1] if config.network == "lstm" else 0
    decisions, copies = config.n_envs * (config.n_steps + 1), 1 if config.threads == 1 else 2
    networks = 2 if config.leak_cost else 1  # The onlooker is as large, and has observations of its own
    numbers = networks * inputs + memory + len(config.aux_columns())
    needed = copies * decisions * (numbers * _FLOAT + actions + _STEP_BYTES)
    needed += 2 * _FLOAT * activations * (networks * min(config.batch_size, decisions) + config.n_envs)
    needed += (
        _FLOAT * weights * (8 * networks + 2 * config.league.snapshots)
    )  # With gradients, Adam's moments and copies
    if runs * needed > (available := _memory_bytes()):
        raise ValueError(
            f"training would take about {runs * needed / _GIGABYTE:.1f} GB of memory, and there is"
            f" {available / _GIGABYTE:.1f}: lower n_envs, n_steps, batch_size or layers{', or jobs' * (runs > 1)}"
        )


def _network_size(config: "Config", inputs: int, actions: int) -> tuple[int, int]:
    """Its weights, and roughly the numbers that one decision's forward pass makes."""
    first, last = config.layers[0], config.layers[-1]
    if config.network == "mlp":
        widths = [inputs, *config.layers, actions + 1]
        return sum(a * b for a, b in itertools.pairwise(widths)), sum(widths)
    if config.network == "lstm":
        return (2 * inputs + actions + 1) * first + (first + last) * (4 * last + first), inputs + 4 * first + 14 * last
    features = coin_envs.entity_features(config.id, **config.options)
    if coin_envs.describe(**config.game_keywords()).mode != features.observation:
        raise ValueError(f"the entities network takes observation={features.observation!r}")
    per_piece = 2 * features.entity_size + first + features.action_size
    weights = first * per_piece + last * (3 * first + features.board_size + last + features.action_size)
    return weights, inputs + actions + 3 * last + features.entities * (per_piece + 3 * first)


def _memory_bytes() -> float:
    """The least of the machine's memory, a container's limit and this process's."""
    limits = [math.inf]
    with contextlib.suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with contextlib.suppress(ValueError, OSError):
        limits.append(int(_CGROUP_LIMIT.read_text()))
    with contextlib.suppress(ImportError):
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            limits.append(limit)
    return min(limits)
