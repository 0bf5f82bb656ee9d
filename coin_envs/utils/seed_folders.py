"""The folder that `coin-train run --seeds` writes: a `seeds.json`, and a run folder for each seed."""

from pathlib import Path

from pydantic import BaseModel, Field, StrictInt

from . import files, formats

FORMAT_VERSION = 1
SEEDS_FILE = "seeds.json"
MAX_SEEDS = 1000


class _Listing(BaseModel):
    seeds: list[StrictInt] = Field(min_length=1, max_length=MAX_SEEDS)


def seed_folder(parent: Path, seed: int) -> Path:
    """Name one seed's run folder.

    Args:
        parent: The folder of seeds.
        seed: The run's seed.

    Returns:
        The path of that run, whether or not it exists.
    """
    return parent / f"seed-{seed}"


def seed_folders(parent: Path) -> list[Path]:
    """List the runs of a folder of seeds.

    Args:
        parent: The folder that holds `seeds.json`.

    Returns:
        The path of each run that the file lists, in its order.
    """
    path = parent / SEEDS_FILE
    text = files.read_text(path, files.MEGABYTE, "a list of seeds")
    with formats.errors_naming(path):
        seeds = formats.parse(_Listing, formats.load_json(text), FORMAT_VERSION).seeds
        if len(set(seeds)) != len(seeds):
            raise ValueError("it lists a seed twice")
    return [seed_folder(parent, seed) for seed in seeds]
