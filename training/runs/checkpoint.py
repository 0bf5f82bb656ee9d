"""The one file that a run resumes from: weights, optimiser, league and learning curve. It holds no pickle."""

from pathlib import Path

import safetensors.torch
import torch
from pydantic import BaseModel, NonNegativeInt
from safetensors import SafetensorError

from coin_envs.utils import files, formats

from ..algorithms.league import Standing
from ..algorithms.league_ppo import LeaguePPO

FORMAT_VERSION = 1
_METADATA_KEY = "coin_training"


class Point(BaseModel):
    """A snapshot's place on the learning curve: its score against `eval_opponent`, with a 95% interval."""

    steps: NonNegativeInt
    score: float
    low: float
    high: float


class Progress(BaseModel):
    format_version: int = FORMAT_VERSION
    steps: NonNegativeInt = 0
    seconds: float = 0.0
    curve: list[Point] = []
    pool: list[NonNegativeInt] = []
    """The snapshots in the league, by their steps."""
    exploiters: list[NonNegativeInt] = []
    """Those that have been trained, by the steps of the snapshot that each answers."""
    standings: dict[str, Standing] = {}


def save_checkpoint(path: Path, model: LeaguePPO, progress: Progress) -> None:
    tensors = {}
    for name, parameter in model.policy.named_parameters():
        tensors[f"weights/{name}"] = parameter.detach()
        if model.averaged is not model.policy:
            tensors[f"average/{name}"] = model.averaged.get_parameter(name).detach()
        tensors |= {f"{key}/{name}": value for key, value in model.policy.optimizer.state.get(parameter, {}).items()}
    files.write_atomically(path, safetensors.torch.save(tensors, {_METADATA_KEY: progress.model_dump_json()}))


def load_checkpoint(path: Path, model: LeaguePPO) -> Progress:
    """Put the weights and the optimiser's state into the model, and return the rest."""
    with formats.errors_naming(path):
        try:
            with safetensors.safe_open(path, "pt") as file:
                text = (file.metadata() or {}).get(_METADATA_KEY, "")
                tensors = {key: file.get_tensor(key).clone() for key in list(file.keys())}
        except SafetensorError as error:
            raise ValueError(f"not a whole checkpoint ({error})") from None
        progress = formats.parse(Progress, formats.load_json(text), FORMAT_VERSION)
        for name, parameter in model.policy.named_parameters():
            own = {key.partition("/")[0]: tensor for key, tensor in tensors.items() if key.endswith(f"/{name}")}
            weights = own.pop("weights", None)
            if weights is None or any(t.shape != parameter.shape for t in (weights, *own.values()) if t.ndim):
                raise ValueError(f"its {name} doesn't fit the network that the run's config describes")
            with torch.no_grad():
                model.averaged.get_parameter(name).copy_(own.pop("average", weights))
                parameter.copy_(weights)
            model.policy.optimizer.state[parameter] = own
    model.trained_steps = progress.steps
    return progress
