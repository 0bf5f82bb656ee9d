"""The one file that a run resumes from: the learner's tensors, the league and the learning curve. It has no pickle."""

from pathlib import Path

import safetensors.torch
import torch
from pydantic import BaseModel, NonNegativeInt
from safetensors import SafetensorError

from coin_envs.utils import files, formats
from coin_envs.utils.run_folder import CurvePoint

from ..learners.league import Standing

FORMAT_VERSION = 2
_METADATA_KEY = "coin_training"


class Progress(BaseModel):
    """The part of a checkpoint that belongs to the run rather than to the learner."""

    format_version: int = FORMAT_VERSION
    steps: NonNegativeInt = 0
    """The steps at the last snapshot."""
    seconds: float = 0.0
    curve: list[CurvePoint] = []
    pool: list[NonNegativeInt] = []
    """The steps of each snapshot that is in the league."""
    exploiters: list[NonNegativeInt] = []
    """For each exploiter, the steps of the snapshot that it was trained against."""
    standings: dict[str, Standing] = {}


def save_checkpoint(path: Path, progress: Progress, tensors: dict[str, torch.Tensor]) -> None:
    # safetensors takes only contiguous tensors that share no memory.
    tensors = {
        key: tensor.detach().cpu().clone(memory_format=torch.contiguous_format) for key, tensor in tensors.items()
    }
    text = progress.model_copy(update={"format_version": FORMAT_VERSION}).model_dump_json()
    files.write_atomically(path, safetensors.torch.save(tensors, {_METADATA_KEY: text}))


def load_checkpoint(path: Path) -> tuple[Progress, dict[str, torch.Tensor]]:
    with formats.errors_naming(path):
        try:
            with safetensors.safe_open(path, "pt") as file:
                text = (file.metadata() or {}).get(_METADATA_KEY, "{}")
                tensors = {key: file.get_tensor(key).clone() for key in list(file.keys())}
        except SafetensorError as error:
            raise ValueError(f"not a whole checkpoint ({error})") from None
        return formats.parse(Progress, formats.load_json(text), FORMAT_VERSION, "a checkpoint"), tensors
