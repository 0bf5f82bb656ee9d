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

from ...core import forward
from ...core.jit.compiling import Array
from ...utils import checks, files, formats
from ...utils.agent_paths import ZIP_MEMBER
from ...utils.files import MAX_AGENT_BYTES
from ..blueprint import Blueprint, network_blueprint
from ..networks.file_format import read_network
from .library_internals import TRAINER_PACKAGE, last_observations, stored_shape, uncompiled_key
from .sb3_weights import PASS_THE_MODEL, PolicyWeights

SAFE_TORCH = (2, 10)
"""Before this version, a crafted file could run code through `torch.load(weights_only=True)`."""

_POLICY_MODULES = (
    "stable_baselines3.common.policies",
    "sb3_contrib.common.maskable.policies",
    "sb3_contrib.common.recurrent.policies",
)
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"
_ACTIVATIONS = {name.replace("_", ""): name for name in forward.ACTIVATIONS}
"""Our name for each activation, by the name of torch's class in lower case."""
_TOO_LARGE = f"unpacked, it is larger than the limit of {MAX_AGENT_BYTES // files.MEGABYTE} MB for an agent"
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, RuntimeError, OSError)


def read_zip(data: bytes, name: str) -> Blueprint:
    """Read a zip that a model's `save` wrote."""
    members = _unzip(data, ZIP_MEMBER) or _unzip(data, "data", "policy.pth")
    if ZIP_MEMBER in members:
        return read_network(members[ZIP_MEMBER], name)
    if len(members) < 2:
        raise ValueError(
            "not a Stable-Baselines3 zip: it has no data and policy.pth. For a torch module, write an .onnx file with"
            " coin_training.save_agent"
        )
    try:
        activation, shape = _read_fields(formats.load_json(members["data"]))
    except (KeyError, IndexError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"its data is not a Stable-Baselines3 model's ({error!r})") from None
    weights = PolicyWeights(_read_tensors(members["policy.pth"]))
    if "lstm_actor.weight_ih_l0" in weights.unused:
        return _recurrent(weights, activation, shape, name)
    network = weights.take_mlp(activation)
    _refuse_unused(weights)
    return network_blueprint(name, network.architecture, network.tensors, shape)


def _refuse_unused(weights: PolicyWeights) -> None:
    if weights.unused:
        raise ValueError(f"it has the tensor {min(weights.unused)!r}, which no stock policy has; {PASS_THE_MODEL}")


def _unzip(data: bytes, *names: str) -> dict[str, bytes]:
    """Return those of the named members that the zip has, after checking its unpacked size."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_AGENT_BYTES:
                raise ValueError(_TOO_LARGE)
            return {name: _unpack(archive, archive.getinfo(name)) for name in names if name in archive.namelist()}
    except _ZIP_ERRORS as error:
        raise ValueError(f"not a whole Stable-Baselines3 zip ({error})") from None


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Read at most a member's stated size, so that a zip bomb can't fill the memory.

    A `read` without a size, and the other compression methods, unpack everything before they apply any limit.
    """
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"its {member.filename} must be stored or deflated; zip it again with the default method")
    with archive.open(member) as file:
        return file.read(member.file_size)


def _read_tensors(data: bytes) -> dict[str, Array]:
    _unzip(data)  # torch's file is itself a zip, so its unpacked size is checked too.
    torch = checks.import_extra("torch", "train")
    if tuple(map(int, re.findall(r"\d+", torch.__version__)[:2])) < SAFE_TORCH:
        raise ValueError(
            f"torch {torch.__version__} can be made to run code from a zip, so we load none with it:"
            f' pip install "torch>={SAFE_TORCH[0]}.{SAFE_TORCH[1]}"'
        )
    try:
        tensors = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
        size = sum(tensor.numel() * tensor.element_size() for tensor in tensors.values())
        arrays = {uncompiled_key(str(key)): tensor.detach().numpy() for key, tensor in tensors.items()}
    except Exception as error:  # torch raises many kinds of error for a damaged file.
        raise ValueError(f"its policy.pth is damaged, or holds more than weights ({type(error).__name__})") from None
    if size > MAX_AGENT_BYTES:
        raise ValueError(_TOO_LARGE)
    return arrays


def _read_fields(fields: dict[str, Any]) -> tuple[str, tuple[int, ...]]:
    """Read the activation and the observation's shape from the plain text that SB3 writes beside each pickle."""
    space = fields["observation_space"]
    if (kind := _class_name(fields["action_space"])) != "Discrete":
        raise ValueError(f"its action space is a {kind}, and ours are Discrete")
    if (kind := _class_name(space)) != "Box":
        raise ValueError(f"its observation space is a {kind}, and ours is a Box; wrap it in a coin_envs.Policy")
    return _stock_activation(fields), stored_shape(space)


def _class_name(field: dict[str, Any]) -> str:
    return str(re.findall(r"\w+", field[":type:"])[-1])


def _stock_activation(fields: dict[str, Any]) -> str:
    """Check that the policy is a stock one that saw unchanged observations, and return our name for its activation."""
    module = fields["policy_class"].get("__module__")
    if module not in _POLICY_MODULES and not str(module).startswith(TRAINER_PACKAGE):
        raise ValueError(
            f"its policy, from {checks.shown(module)}, is not PPO's or MaskablePPO's MlpPolicy or an MlpLstmPolicy;"
            f" {PASS_THE_MODEL}"
        )
    _refuse_changed_observations(fields)
    keywords = fields["policy_kwargs"]
    if keywords.get("features_extractor_class", _FLATTEN) != _FLATTEN:
        raise ValueError(f"it has a features extractor of its own; {PASS_THE_MODEL}")
    text = keywords.get("activation_fn", "<class 'torch.nn.modules.activation.Tanh'>")
    found = re.fullmatch(r"<class 'torch\.nn\.modules\.\w+\.(\w+)'>", text)
    if not found or found[1].lower() not in _ACTIVATIONS:
        raise ValueError(
            f"its activation {checks.shown(text)} is not one of {', '.join(forward.ACTIVATIONS)}; {PASS_THE_MODEL}"
        )
    return _ACTIVATIONS[found[1].lower()]


def _refuse_changed_observations(fields: dict[str, Any]) -> None:
    """Refuse a model whose observations left the range 0 to 1, since the zip doesn't hold the wrapper that did that."""
    space = fields["observation_space"]
    pickled, had_normalising = last_observations(fields)
    last = _pickled_floats(pickled)
    is_outside = last is not None and not ((last >= 0) & (last <= 1)).all()
    if had_normalising and (last is None or is_outside):
        raise ValueError(
            "it was trained on observations from VecNormalize, whose statistics are not in the zip; load it with SB3"
            " and env=VecNormalize.load(...), then pass the model or write it with coin_training.save_agent"
        )
    bounds = re.findall(r"-?inf|-?\d[\d.]*(?:e[+-]\d+)?", f"{space['low']} {space['high']}")
    if is_outside or not all(0 <= float(bound) <= 1 for bound in bounds):
        raise ValueError(
            f"its observations, of shape {stored_shape(space)}, don't lie between 0 and 1 as ours do. If it was trained"
            " on one of our envs, the zip doesn't say how they were changed: pass the model with its wrapped env, or"
            " write that with coin_training.save_agent"
        )


def _pickled_floats(field: Any) -> Array | None:
    """Return the numbers in a pickled array, or None. The pickle's opcodes are only listed, and never run."""
    try:
        parts = [part for _, part, _ in pickletools.genops(base64.b64decode(field[":serialized:"]))]
        numbers = max((part for part in parts if isinstance(part, bytes | bytearray)), key=len)
        return np.frombuffer(numbers, next(part for part in parts if part in ("f4", "f8")))
    except (ValueError, TypeError, KeyError, StopIteration):
        return None


def _recurrent(weights: PolicyWeights, activation: str, shape: tuple[int, ...], name: str) -> Blueprint:
    """Read a stock MlpLstmPolicy, as the arguments of `torch_modules.StockLstm`."""
    digest = hashlib.sha256(activation.encode())
    for key, array in sorted(weights.unused.items()):
        if array.dtype.kind != "f" or array.ndim not in (1, 2) or not np.isfinite(array).all():
            raise ValueError(f"its tensor {key!r} is not a vector or matrix of finite floats")
        digest.update(array.tobytes())
    actor = weights.take_lstm("lstm_actor")
    critic = weights.take_lstm("lstm_critic")
    if actor[0][0].shape[1:] != (np.prod(shape, dtype=object),) or min(shape, default=0) < 1:
        raise ValueError(f"its LSTM's weights don't fit its observations' shape {checks.shown(shape)}")
    critic_input = weights.take_dense("critic")  # A critic that has no LSTM and shares none has a linear layer.
    dense = dict(zip(("critic_input", "policy", "value"), (critic_input, *weights.take_branches()), strict=True))
    _refuse_unused(weights)
    layers = {name: list(map(tuple, branch)) for name, branch in dense.items()}
    content = {"layers": {**layers, "actor": actor, "critic": critic, "activation": activation}}
    return Blueprint("sb3 lstm", content | {"digest": digest.hexdigest()}, name, shape=shape)
