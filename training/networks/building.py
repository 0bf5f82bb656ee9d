"""Checks and builds the network that a config describes."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator

import torch
from llvmlite.binding import get_host_cpu_features

import coin_envs
from coin_envs.utils import files

from ..settings.agents import ARCHITECTURE_KEYS, architecture_of
from ..settings.schema import Config
from ..settings.user_objects import UserObject
from .base import ACTIVATIONS, LeaguePolicy
from .entities import EntityPolicy
from .lstm import LstmPolicy
from .mlp import SharedTrunkPolicy
from .user import UserPolicy

_POLICIES: dict[str, type[LeaguePolicy]] = {
    policy.kind: policy for policy in (SharedTrunkPolicy, LstmPolicy, EntityPolicy)
}
_SHARE_FOR_WEIGHTS = 0.99  # The rest of an agent file's size limit is left for its header.
_generator_lock = threading.RLock()


@contextlib.contextmanager
def seeded_torch(seed: int, device: str = "cpu") -> Iterator[None]:
    """Seed torch's generators for the CPU and for `device` inside the block, and restore them afterwards.

    They are shared by the whole process, so a lock makes runs in different threads take turns.
    """
    kind = torch.device(device).type
    accelerators = [] if kind == "cpu" else range(torch.get_device_module(kind).device_count())
    with _generator_lock, torch.random.fork_rng(accelerators, device_type=kind):
        if accelerators:
            torch.manual_seed(seed)
        else:
            torch.default_generator.manual_seed(seed)  # `torch.manual_seed` would reseed the user's GPU for good.
        yield


def check_network(config: Config, init: coin_envs.Agent | None) -> None:
    """Raise ValueError if the config's network can't be built, saved, or started from the agent `init`."""
    if config.network == "entities":
        needed = coin_envs.entity_features(config.id, **config.options).observation
        if config.observation != needed:
            raise ValueError(f"the entities network takes observation={needed!r}, not {config.observation!r}")
    if config.aux_observation is not None and not config.aux_columns():
        raise ValueError(
            "aux_observation must be a one-dimensional mode that has parts which observation lacks, because the"
            " auxiliary head learns to predict those parts"
        )
    if not isinstance(config.network, UserObject):
        _check_size(config)
    if init is None:
        return
    if isinstance(config.network, UserObject):
        if not init.module_weights:
            raise ValueError(
                f"init must come from the network {config.network}, and {init.name!r} doesn't. To train against it"
                " instead, name it in league.agents"
            )
        return
    if init.module_weights:
        raise ValueError(f"init={init.name!r} has a network of your own: set network to the code that makes it")
    architecture = architecture_of(init)
    if not architecture:
        raise ValueError(
            f"init must be a plain MLP, or a network that this algorithm could have trained, such as a run folder's;"
            f" {init.name!r} is not one. To train against it instead, name it in league.agents"
        )
    wanted = config.model_dump(include=set(ARCHITECTURE_KEYS))
    if config.network != "mlp":
        wanted["layers"] = [config.layers[0], config.layers[-1]]  # In these networks, a single width stands for both.
    for key, value in architecture.items():
        if wanted[key] != value:
            raise ValueError(
                f"init={config.init!r} has {key}={value!r}, not {getattr(config, key)!r}: leave {key} out, or set it to"
                " that"
            )


def _check_size(config: Config) -> None:
    """Refuse a network whose agent file would be too large to load. The meta device allocates no weights."""
    with torch.device("meta"):
        size = sum(tensor.nbytes for tensor in _build(config, aux_size=0).file_tensors().values())
    if size > _SHARE_FOR_WEIGHTS * files.MAX_AGENT_BYTES:
        raise ValueError(
            f"layers={config.layers} would make an agent of {size // files.MEGABYTE} MB for this observation, and the"
            f" limit for loading one is {files.MAX_AGENT_BYTES // files.MEGABYTE} MB: use narrower layers"
        )


def new_policy(config: Config, init: coin_envs.Agent | None, seed: int) -> LeaguePolicy:
    """Build the network and its optimiser, with the weights of `init`, or with seeded random ones if that is None."""
    with seeded_torch(seed):
        policy = _build(config, len(config.aux_columns()))
        if config.leak_cost:
            policy.onlooker = _build(config, aux_size=0)
    if init is not None:
        policy.load_agent_weights(init)
    check_device(config)
    policy.to(config.device)
    policy.optimizer = _new_optimizer(config, policy)
    return policy


def _build(config: Config, aux_size: int) -> LeaguePolicy:
    games = coin_envs.make_batch(num_games=1, **config.game_keywords())
    policy_class: Callable[..., LeaguePolicy]
    if isinstance(config.network, UserObject):
        policy_class = functools.partial(UserPolicy, make=config.network)
    else:
        policy_class = _POLICIES[config.network]
    policy = policy_class(
        games.observation_space,
        games.action_space,
        lambda _: config.learning_rate,
        net_arch=list(config.layers),
        activation_fn=ACTIVATIONS[config.activation],
        game=config.game_keywords(),
        aux_size=aux_size,
    )
    policy.matmul_dtype = _matmul_dtype(config)
    return policy


def _new_optimizer(config: Config, policy: LeaguePolicy) -> torch.optim.Optimizer:
    if config.optimizer == "adam":
        return torch.optim.Adam(policy.parameters(), config.learning_rate, eps=1e-5, fused=True)
    # This library takes a second to import, and a run with Adam doesn't need it.
    from pytorch_optimizer import SOAP

    # SOAP (Vyas et al., 2024, https://arxiv.org/abs/2409.11321) runs Adam in the eigenbasis of each layer's gradient
    # covariance. Finding that basis takes cubic time, so the axes of very wide layers go without one.
    return SOAP(
        policy.parameters(),
        config.learning_rate,
        betas=(0.9, 0.99),
        weight_decay=0.0,
        precondition_frequency=20,
        max_precondition_dim=512,
    )


def check_device(config: Config) -> None:
    """Raise ValueError unless torch can compute on the config's device, on this machine."""
    try:
        torch.ones(1, device=config.device).cpu()
    except Exception as error:  # torch raises a different kind of error for each kind of device.
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise ValueError(f"torch can't use device={config.device!r} here ({cause}): set device to cpu") from None


def _matmul_dtype(config: Config) -> torch.dtype:
    """Resolve `precision`. bfloat16 is several times as fast as float32 on a CPU that has it, and far slower if not."""
    precision = config.precision
    if precision == "auto":
        has_bfloat16 = get_host_cpu_features().get("avx512bf16")  # torch 2.10 has no public way to ask this.
        precision = "bfloat16" if config.device == "cpu" and has_bfloat16 else "float32"
    return torch.bfloat16 if precision == "bfloat16" else torch.float32
