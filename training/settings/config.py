"""Training configs: TOML files, presets and overrides, resolved and checked."""

import difflib
import os
import tomllib
from collections.abc import Collection, Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import joblib
import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

import coin_envs
from coin_envs.utils import checks, files, formats, specs
from coin_envs.utils.limits import MAX_GAMES

from .agents import architecture_of, load_start
from .sizes import check_sizes

FORMAT_VERSION = 1
MAX_CONFIG_BYTES = files.MEGABYTE
MAX_STEPS = 10**12
SPEC_KEYS = ("init", "eval_opponent", "league.bots", "league.agents")
_DEFAULT_THREADS = 2  # One plays while the other learns


def _whole(value: Any) -> Any:
    """A count may be written as 1e6, or come from NumPy."""
    return int(value) if isinstance(value, np.integer) or (isinstance(value, float) and value.is_integer()) else value


Count = Annotated[int, BeforeValidator(_whole)]


class _Table(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, frozen=True)


class LeagueConfig(_Table):
    latest: float = Field(
        default=0.5, ge=0, le=1, description="The share of games against the learner's latest weights"
    )
    both_seats: bool = Field(default=True, description="In those games, learn from both seats")
    bots: list[str] = Field(default=["greedy", "random"], description="Built-in opponents")
    agents: list[str] = Field(default=[], description="More opponents: any spec that the command line takes")
    snapshots: Count = Field(
        default=16, ge=0, le=1000, description="The most snapshots in the pool; the easiest is dropped"
    )
    reserved: float = Field(
        default=0.0, ge=0, le=1, description="The share of the other games that is kept for the bots and agents"
    )
    priority: float = Field(default=2.0, ge=0, le=10, description="An opponent's weight is its score to this power")
    exploiters: Count = Field(
        default=0, ge=0, le=100, description="Best responses to the learner that are trained on the way, and then stay"
    )
    exploiter_steps: Count = Field(default=2_000_000, ge=1, le=MAX_STEPS, description="For each, on top of the run's")


class Config(_Table):
    format_version: Count = Field(default=FORMAT_VERSION, description="Of this file")
    id: str = Field(description="The env id")
    observation: str | None = Field(default=None, description="The observation mode; the id's default if left out")
    seed: Count = Field(
        default=0, ge=0, lt=2**63, description="With the same config and machine, it gives the same run"
    )
    total_steps: Count = Field(default=1_000_000, ge=1, le=MAX_STEPS, description="Decisions to learn from")
    threads: Count | None = Field(
        default=None, ge=1, le=256, description="Cores to use; two if left out, where the machine has them"
    )
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        default="auto",
        description="Of the matrix products; `auto` is bfloat16 on a CPU with AVX-512 BF16",
    )
    algorithm: Literal["ppo", "exact"] = Field(
        default="ppo", description="`exact` solves a small game, and fits an `mlp` to its equilibrium"
    )
    network: Literal["mlp", "lstm", "entities"] = Field(default="mlp", description="The architecture")
    init: str | None = Field(default=None, description="An agent whose weights to start from")
    layers: list[Annotated[Count, Field(ge=1, le=2048)]] = Field(
        default=[128, 128], min_length=1, max_length=8, description="The network's widths"
    )
    n_envs: Count = Field(default=1024, ge=1, le=checks.MAX_ENVS, description="Games played at once")
    n_steps: Count = Field(default=32, ge=1, le=4096, description="Steps in each of them between updates")
    batch_size: Count = Field(default=2048, ge=2, le=2**20, description="The minibatch")
    n_epochs: Count = Field(default=2, ge=1, le=100, description="Passes over each rollout")
    learning_rate: float = Field(default=2e-3, gt=0, le=1, description="At the start; it falls linearly to zero")
    ent_coef: float = Field(default=0.03, ge=0, le=10, description="The entropy bonus at the start")
    final_ent_coef: float | None = Field(default=None, ge=0, le=10, description="And at the end; unchanged if left out")
    barrier_coef: float = Field(default=0.0, ge=0, le=10, description="A pull towards all legal actions, at the start")
    barrier_span: float = Field(
        default=1 / 3, gt=0, le=1, description="The share of the run over which it falls to zero"
    )
    plain_start: float = Field(
        default=0.0, ge=0, le=1, description="This first share of the run is plain self-play, with no stand-off costs"
    )
    kl_coef: float = Field(
        default=0.0, ge=0, le=100, description="Magnetic mirror descent's KL penalty to the rollout policy"
    )
    clip_range: float = Field(default=0.2, gt=0, le=10, description="PPO's clip")
    vf_coef: float = Field(default=0.5, ge=0, le=100, description="The value loss's weight")
    max_grad_norm: float = Field(default=0.5, gt=0, description="The gradient's clip")
    gamma: float = Field(default=1.0, gt=0, le=1, description="The discount for each of a seat's decisions")
    gae_lambda: float = Field(default=0.9, ge=0, le=1, description="GAE's lambda")
    aux_observation: str | None = Field(
        default=None, description="A richer mode, whose extra parts the network learns to predict in training"
    )
    aux_coef: float = Field(default=0.1, gt=0, le=100, description="The weight of that loss")
    luck_coef: float = Field(
        default=0.0, ge=0, le=2, description="How much of the observation's `luck` to take out of the returns"
    )
    leak_cost: float = Field(
        default=0.0, ge=0, le=10, description="What each nat that a choice gives away costs its seat in training"
    )
    unfinished_penalty: float = Field(
        default=0.0, ge=0, le=1, description="What an unfinished game costs both seats in training"
    )
    turn_cost: float = Field(default=0.0, ge=0, le=1, description="What each turn costs both seats in training")
    averaging: float = Field(
        default=0.0, ge=0, le=1, description="Snapshots hold a moving average of the weights over this share of the run"
    )
    snapshot_every: Count | None = Field(
        default=None,
        ge=1,
        le=MAX_STEPS,
        description="Steps between snapshots and checkpoints; a 25th of the run if left out",
    )
    eval_opponent: str = Field(default="greedy", description="Whom the learning curve and the run's score are against")
    eval_games: Count = Field(default=2000, ge=2, le=MAX_GAMES, description="Games against it for each snapshot")
    final_games: Count = Field(
        default=20_000,
        ge=2,
        le=MAX_GAMES,
        description="Fresh games for the run's score, and for choosing the best agent",
    )
    options: dict[str, Any] = Field(default={}, description="The game's rule options")
    league: LeagueConfig = LeagueConfig()

    def game_keywords(self) -> dict[str, Any]:
        """The game, as `coin_envs.describe` and `make_batch` take it."""
        return {"id": self.id, "observation": self.observation, **self.options}

    def aux_columns(self) -> list[int]:
        """The places in `aux_observation` of the parts that `observation` lacks."""
        if self.aux_observation is None:
            return []
        own = coin_envs.describe(**self.game_keywords())
        richer = coin_envs.describe(**self.game_keywords() | {"observation": self.aux_observation}).observation
        extra = [where for name, where in richer.slices.items() if name not in own.slices and len(richer.shape) == 1]
        return [column for where in extra for column in range(where.start, where.stop)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "observation" in self.options or "id" in self.options:
            raise ValueError("id and observation are top-level keys, not options")
        for name in self.options:
            checks.one_of(f"an option of {self.id}", name, coin_envs.describe(self.id).options)
        if self.algorithm == "exact" and self.network != "mlp":
            raise ValueError(f"the exact algorithm fits the mlp network, not {self.network}")
        if self.network != "mlp" and len(self.layers) > 2:
            raise ValueError(f"the {self.network} network takes one or two layers, not {len(self.layers)}")
        if self.network != "mlp" and self.precision == "bfloat16":
            raise ValueError(f"the {self.network} network has no bfloat16: set precision to auto or float32")
        if self.luck_coef and "luck" not in coin_envs.describe(**self.game_keywords()).slices:
            raise ValueError("luck_coef needs an observation mode that has a `luck` part: set it to 0 for this one")
        if self.leak_cost and self.network == "lstm":
            raise ValueError("leak_cost needs a network without memory: set it to 0, or network to mlp or entities")
        if self.aux_observation is not None and (self.network == "entities" or not self.aux_columns()):
            raise ValueError("aux_observation must be a flat mode with parts that observation lacks, for mlp or lstm")
        check_sizes(self)
        if self.league.latest == 0 and not (self.league.bots or self.league.agents):
            raise ValueError(
                "the league has no opponent to start with: set league.latest, league.bots or league.agents"
            )
        return self


def presets() -> dict[str, Path]:
    folder = Path(str(resources.files("coin_training.configs")))
    return {path.stem: path for path in sorted(folder.glob("*.toml"), key=lambda path: path.stem)}


def preset_for(id: str) -> str | None:
    """An id's standard preset: the one that its others are built on, and so the one with the shortest name."""
    return min((name for name, path in presets().items() if _read(path)[0]["id"] == id), key=len, default=None)


def load_config(source: files.StrPath, overrides: Mapping[str, Any] | None = None, seed: int | None = None) -> Config:
    """A preset or a file, with overrides whose keys may be dotted."""
    changes = read_overrides(overrides) | ({} if seed is None else {"seed": seed})
    settings, own_keys = _read(source)
    with formats.errors_naming(f"{os.fspath(source)}{' with its overrides' if changes else ''}"):
        if "id" not in changes and ":" in str(settings.get("id")):
            raise ValueError(
                "a config file can't name a module to import: give the plain id, and the module in COIN_ENVS_MODULES"
            )
        for key in set(SPEC_KEYS) - set(changes):
            for spec in spec_list(settings.get(key)):
                specs.refuse_code(spec, "a config file")
        return resolve(settings | changes, own_keys | set(changes))


def spec_list(value: Any) -> list[Any]:
    """The value of one of SPEC_KEYS, as a list."""
    return value if isinstance(value, list) else [value]


def read_overrides(overrides: Mapping[str, Any] | None) -> dict[str, Any]:
    """Overrides with dotted keys, all known."""
    if overrides is not None and not isinstance(overrides, Mapping):
        raise ValueError(f"overrides must be a dict, not {checks.shown(overrides)}")
    changes = dict(_flattened(overrides or {}))
    _check_keys(changes)
    return changes


def resolve(settings: Mapping[str, Any], own_keys: Collection[str]) -> Config:
    """Check dotted settings, and fill in all that they leave open. `own_keys` are those that the user gave."""
    settings = {key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in settings.items()}
    if isinstance(settings.get("id"), str):
        settings["id"] = coin_envs.id_in_any_case(settings["id"])
    config = formats.validate(Config, _nested(settings))
    # A preset that has `init`, and a run's own config, name their whole architecture.
    if config.init and "init" in own_keys and not {"network", "layers", "observation"} <= set(own_keys):
        architecture = architecture_of(load_start(config))
        settings |= {key: value for key, value in architecture.items() if key not in own_keys}
        config = formats.validate(Config, _nested(settings))
    game = coin_envs.describe(**config.game_keywords())
    options = {name: value for name, value in game.options.items() if value is not None}
    threads = config.threads or min(_DEFAULT_THREADS, joblib.cpu_count())
    return config.model_copy(update={"observation": game.mode, "options": options, "threads": threads})


def _read(source: files.StrPath) -> tuple[dict[str, Any], set[str]]:
    """The dotted settings, and the keys among them that are the user's and not a preset's."""
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"a config must be a preset's name or a file's path, not {checks.shown(source)}")
    known = presets()
    path = known[source.lower()] if isinstance(source, str) and source.lower() in known else files.user_path(source)
    if not path.exists():
        raise ValueError(
            f"there is no preset or file {os.fspath(source)!r}{checks.suggestion(source, known)};"
            f" the presets are {', '.join(known)}"
        )
    text = files.read_text(path, MAX_CONFIG_BYTES, "a config")
    with formats.errors_naming(path):
        try:
            settings = dict(_flattened(tomllib.loads(text)))
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        formats.check_version(_whole(settings.get("format_version", FORMAT_VERSION)), FORMAT_VERSION)
        base = settings.pop("base", None)
        _check_keys(settings)
        inherited = {} if base is None else _read(checks.one_of("base", str(base).lower(), known))[0]
        return inherited | settings, set() if path in known.values() else set(settings)


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif prefix == "options." or str(key).startswith("options."):
            yield f"{prefix}{key}", _whole(value)
        else:
            yield f"{prefix}{key}", list(value) if isinstance(value, tuple) else value


def _nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for key, value in settings.items():
        table, _, name = key.partition(".")
        if name:
            tables.setdefault(table, {})[name] = value
        else:
            tables[key] = value
    return tables


def _check_keys(settings: Mapping[str, Any]) -> None:
    """Unknown keys come before any other fault: a misspelt key is often the cause of the rest."""
    known = {name: name for name in Config.model_fields if name not in ("league", "options")}
    known |= {name: f"league.{name}" for name in LeagueConfig.model_fields}
    faults = []
    for key in settings:
        if key in ("league", "options"):
            faults.append(f"{key} must be a table")
        elif key not in known.values() and not key.startswith("options."):
            meant = known | {name: f"options.{name}" for id in coin_envs.IDS for name in coin_envs.describe(id).options}
            nearest = difflib.get_close_matches(key.rpartition(".")[-1][:100], meant, n=1)
            faults.append(
                f"unknown key {checks.shown(key)}" + (f" (did you mean {meant[nearest[0]]!r}?)" if nearest else "")
            )
    if faults:
        raise ValueError("; ".join(faults[:5]))
