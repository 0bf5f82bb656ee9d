"""The training loop: collecting and updating in turn."""

import contextlib
import math
import numbers
from collections.abc import Callable, Mapping

import numpy as np
import torch

from coin_envs.utils import checks

from ..networks.building import seeded_torch
from ..settings.schema import Config
from .base import Context, Learner


def new_learner(learner_class: type[Learner], context: Context) -> Learner:
    with _seeded_for_user_code(context.config):
        learner = learner_class(context)
    if "context" not in vars(learner):
        raise ValueError(f"{learner_class.__qualname__}.__init__ must call super().__init__(context)")
    learner._keep_attributes()
    return learner


def learn(learner: Learner, after_update: Callable[[dict[str, float]], None]) -> None:
    """Train until `total_steps` or a request to stop. `after_update` is given each update's losses."""
    with _seeded_for_user_code(learner.config, 1, learner.steps):
        learner.on_training_start()
        while steps := _collect(learner):
            losses = _update(learner)
            learner.advance(steps)
            after_update(losses)
        learner.on_training_end()


def _seeded_for_user_code(config: Config, *stream: int) -> contextlib.AbstractContextManager[None]:
    """Let the run's seed fix torch's generator, which a user's code may draw from, as dropout does. Ours never does.

    The generator belongs to the whole process, so runs in other threads wait until this one has finished.
    """
    if not config.has_user_code:
        return contextlib.nullcontext()
    seed = np.random.default_rng([config.seed, *b"torch", *stream]).integers(2**63)
    return seeded_torch(int(seed), config.device)


def _collect(learner: Learner) -> int:
    remaining = learner.config.total_steps - learner.steps
    if remaining <= 0 or learner.context.should_stop():
        return 0
    steps = learner.collect(remaining)
    if not isinstance(steps, numbers.Integral) or steps < 0:
        raise ValueError(
            f"{learner.collect.__qualname__} must return the number of steps that it gathered, not"
            f" {checks.shown(steps)}"
        )
    return int(steps)


def _update(learner: Learner) -> dict[str, float]:
    answer: object = learner.update()
    name = learner.update.__qualname__
    if answer is not None and not isinstance(answer, Mapping):
        raise ValueError(f"{name} must return a dict of numbers, not {checks.shown(answer)}")
    losses = {}
    for key, value in (answer or {}).items():
        figure = torch.as_tensor(value, dtype=torch.float64)
        if figure.numel() != 1 or not math.isfinite(figure.item()):
            raise ValueError(f"{name} must give a finite number for {key!r}, not {checks.shown(value)}")
        losses[str(key)] = figure.item()
    return losses
