"""Reads the stock policies from Stable-Baselines3 zips, without running any of their pickles."""

import base64
import hashlib
import io
import pickletools
import re
import zipfile
import zlib
from typing import Any

import numpy as np

from ..core import forward
from ..core.jit.compiling import Array
from ..utils import checks, files, formats
from ..utils.agent_paths import ZIP_MEMBER
from ..utils.files import MAX_AGENT_BYTES
from .agent import Agent
from .agent_file import decode
from .network import Dense, Network, Normaliser
from .network_agent import NetworkAgent

SAFE_TORCH = (2, 10)
"""Before this version, a crafted file could run code through `torch.load(weights_only=True)`."""

_POLICY_MODULES = (
    "stable_baselines3.common.policies",
    "sb3_contrib.common.maskable.policies",
    "sb3_contrib.common.recurrent.policies",
    "coin_training.algorithms.recurrent_policy",
    "coin_training.networks.mlp",
    "coin_training.policy",
)
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"
_ACTIVATIONS = {name.replace("_", ""): name for name in forward.ACTIVATIONS}
"""By torch's class name, in lower case."""
_LSTM_PARTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
_PASS_THE_MODEL = "load it with SB3, and pass the model"
_TOO_LARGE = f"unpacked, it is larger than the limit of {MAX_AGENT_BYTES // files.MEGABYTE} MB for an agent"
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, RuntimeError, OSError)


def parse_zip(data: bytes, name: str) -> Agent:
    """Read a zip that a model's `save` wrote.

    Args:
        data: The file's bytes.
        name: The agent's name.

    Returns:
        The agent, not yet bound to a game.
    """
    members = _unzip(data, ZIP_MEMBER) or _unzip(data, "data", "policy.pth")
    if ZIP_MEMBER in members:
        return decode(members[ZIP_MEMBER], name)
    if len(members) < 2:
        raise ValueError(
            "not a Stable-Baselines3 zip: it has no data and policy.pth. For a torch module, write an .onnx file with"
            " coin_training.save_agent"
        )
    try:
        activation, shape = _read_fields(formats.load_json(members["data"]))
    except (KeyError, IndexError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"its data is not a Stable-Baselines3 model's ({error!r})") from None
    weights = _Weights(_read_tensors(members["policy.pth"]))
    if "lstm_actor.weight_ih_l0" in weights.unused:
        return _recurrent(weights, activation, shape, name)
    return NetworkAgent(name, joined_network(*weights.branches(), activation), shape)


def joined_network(
    policy: list[Dense], value: list[Dense], activation: str, normaliser: Normaliser | None = None
) -> Network:
    """A network whose trunk is the first layers that both branches have alike, so that they are run once.

    Args:
        policy: The layers from the observation to the logits.
        value: The layers from the observation to the value.
        activation: The name of the activation between layers.
        normaliser: What is done to the observation first, if anything.

    Returns:
        The network, with its own copy of the weights.
    """
    shared = 0
    while shared < min(len(policy), len(value)) - 1 and all(map(np.array_equal, policy[shared], value[shared])):
        shared += 1
    return Network.of(policy[:shared], policy[shared:], value[shared:], activation, normaliser)


def _unzip(data: bytes, *names: str) -> dict[str, bytes]:
    """Those of the named members that it has."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_AGENT_BYTES:
                raise ValueError(_TOO_LARGE)
            return {name: _unpack(archive, archive.getinfo(name)) for name in names if name in archive.namelist()}
    except _ZIP_ERRORS as error:
        raise ValueError(f"not a whole Stable-Baselines3 zip ({error})") from None


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """No more than the member's stated size: a plain `read`, and the other compressions, unpack first and cut later."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"its {member.filename} must be stored or deflated; zip it again with the default method")
    with archive.open(member) as file:
        return file.read(member.file_size)


def _read_tensors(data: bytes) -> dict[str, Array]:
    _unzip(data)  # torch's file is itself a zip, with the same limit
    torch = checks.import_extra("torch", "train")
    if tuple(map(int, re.findall(r"\d+", torch.__version__)[:2])) < SAFE_TORCH:
        raise ValueError(
            f"torch {torch.__version__} can be made to run code from a zip, so we load none with it:"
            f" pip install 'torch>={SAFE_TORCH[0]}.{SAFE_TORCH[1]}'"
        )
    try:
        tensors = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
        size = sum(tensor.numel() * tensor.element_size() for tensor in tensors.values())
        # torch.compile puts its wrapper's name in the keys.
        arrays = {str(key).replace("_orig_mod.", ""): tensor.detach().numpy() for key, tensor in tensors.items()}
    except Exception as error:  # torch raises all manner of things for a damaged file
        raise ValueError(f"its policy.pth is damaged, or holds more than weights ({type(error).__name__})") from None
    if size > MAX_AGENT_BYTES:
        raise ValueError(_TOO_LARGE)
    return arrays


def _read_fields(fields: dict[str, Any]) -> tuple[str, tuple[int, ...]]:
    """The activation and the observation's shape, from the plain text that SB3 writes beside each pickle."""
    space = fields["observation_space"]
    for role, kind, wanted in (("observation", space, "Box"), ("action", fields["action_space"], "Discrete")):
        if (found := re.findall(r"\w+", kind[":type:"])[-1]) != wanted:
            raise ValueError(f"its {role} space is a {found}, and ours is a {wanted}; wrap it in a coin_envs.Policy")
    if (module := fields["policy_class"].get("__module__")) not in _POLICY_MODULES:
        raise ValueError(
            f"its policy, from {checks.shown(module)}, is not PPO's or MaskablePPO's MlpPolicy or an MlpLstmPolicy;"
            f" {_PASS_THE_MODEL}"
        )
    _refuse_changed_observations(fields)
    keywords = fields["policy_kwargs"]
    if keywords.get("features_extractor_class", _FLATTEN) != _FLATTEN:
        raise ValueError(f"it has a features extractor of its own; {_PASS_THE_MODEL}")
    text = keywords.get("activation_fn", "<class 'torch.nn.modules.activation.Tanh'>")
    found = re.fullmatch(r"<class 'torch\.nn\.modules\.\w+\.(\w+)'>", text)
    if not found or found[1].lower() not in _ACTIVATIONS:
        raise ValueError(
            f"its activation {checks.shown(text)} is not one of {', '.join(forward.ACTIVATIONS)}; {_PASS_THE_MODEL}"
        )
    shape = space["_shape"] if "_shape" in space else space["shape"]  # As Gym before 0.20 named it
    return _ACTIVATIONS[found[1].lower()], tuple(int(size) for size in shape)


def _refuse_changed_observations(fields: dict[str, Any]) -> None:
    space, last = fields["observation_space"], _pickled_floats(fields.get("_last_obs"))
    is_outside = last is not None and not ((last >= 0) & (last <= 1)).all()
    if fields.get("_last_original_obs") is not None and (last is None or is_outside):
        raise ValueError(
            "it was trained on observations from VecNormalize, whose statistics are not in the zip; load it with SB3"
            " and env=VecNormalize.load(...), then pass the model or write it with coin_training.save_agent"
        )
    bounds = re.findall(r"-?inf|-?\d[\d.]*(?:e[+-]\d+)?", f"{space['low']} {space['high']}")
    if is_outside or not all(0 <= float(bound) <= 1 for bound in bounds):
        raise ValueError(
            "it was trained on observations that a wrapper had changed, and the zip doesn't say how; pass the model"
            " with its wrapped env, or write that with coin_training.save_agent"
        )


def _pickled_floats(field: Any) -> Array | None:
    """The numbers in a pickled array, found by listing the pickle's parts, which runs none of them."""
    try:
        parts = [part for _, part, _ in pickletools.genops(base64.b64decode(field[":serialized:"]))]
        numbers = max((part for part in parts if isinstance(part, bytes | bytearray)), key=len)
        return np.frombuffer(numbers, next(part for part in parts if part in ("f4", "f8")))
    except (ValueError, TypeError, KeyError, StopIteration):
        return None


class _Weights:
    """A policy's tensors, each of which must find a place."""

    def __init__(self, tensors: dict[str, Array]) -> None:
        self.unused = tensors

    def take(self, name: str) -> Array:
        if name not in self.unused:
            raise ValueError(f"it has no tensor {name}, so it is not a stock policy; {_PASS_THE_MODEL}")
        return self.unused.pop(name)

    def dense(self, prefix: str) -> Dense:
        return Dense(self.take(f"{prefix}.weight"), self.take(f"{prefix}.bias"))

    def hidden(self, branch: str) -> list[Dense]:
        layers: list[Dense] = []
        while f"mlp_extractor.{branch}.{2 * len(layers)}.weight" in self.unused:  # Activations have the odd numbers
            layers.append(self.dense(f"mlp_extractor.{branch}.{2 * len(layers)}"))
        return layers

    def lstm(self, prefix: str) -> list[list[Array]]:
        layers: list[list[Array]] = []
        while f"{prefix}.weight_ih_l{len(layers)}" in self.unused:
            layers.append([self.take(f"{prefix}.{part}_l{len(layers)}") for part in _LSTM_PARTS])
        return layers

    def branches(self) -> tuple[list[Dense], list[Dense]]:
        """The policy's layers and the value's, which must be all that is left."""
        shared = self.hidden("shared_net")  # Before SB3 1.8
        policy = [*shared, *self.hidden("policy_net"), self.dense("action_net")]
        value = [*shared, *self.hidden("value_net"), self.dense("value_net")]
        if self.unused:
            raise ValueError(f"it has a tensor {min(self.unused)!r} that a stock policy hasn't; {_PASS_THE_MODEL}")
        return policy, value


def _recurrent(weights: _Weights, activation: str, shape: tuple[int, ...], name: str) -> Agent:
    import torch

    from .policy import MAX_MEMORY_SIZE
    from .torch_agent import TorchAgent
    from .torch_steps import StockLstm, dense_layers

    digest = hashlib.sha256(activation.encode())
    for key, array in sorted(weights.unused.items()):
        if array.dtype.kind != "f" or array.ndim not in (1, 2) or not np.isfinite(array).all():
            raise ValueError(f"its tensor {key!r} is not a vector or matrix of finite floats")
        digest.update(array.tobytes())
    actor, critic = weights.lstm("lstm_actor"), weights.lstm("lstm_critic")
    if actor[0][0].shape[1:] != (np.prod(shape, dtype=object),) or min(shape, default=0) < 1:
        raise ValueError(f"its LSTM's weights don't fit its observations' shape {checks.shown(shape)}")
    in_place_of_lstm = [weights.dense("critic")] if "critic.weight" in weights.unused else []
    policy, value = weights.branches()
    heads = (
        dense_layers(policy, activation),
        torch.nn.Sequential(dense_layers(in_place_of_lstm, activation), dense_layers(value, activation)),
    )
    step = StockLstm(actor, critic, not in_place_of_lstm, *heads)
    checks.whole_number("the size of its memory", step.memory_size, 1, MAX_MEMORY_SIZE)
    return TorchAgent(name, step, shape, len(policy[-1].bias), digest.hexdigest())
