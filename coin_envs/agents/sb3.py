"""Frozen copies of Stable-Baselines3 policies: from a zip, without running any of its pickles, or from a live model."""

import io
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..core.compiling import Array
from ..utils import checks, files, formats
from .agent_file import MAX_AGENT_BYTES
from .network import Dense, Network, Normaliser
from .network_agent import NetworkAgent

_ACTIVATIONS = {
    "ReLU": "relu",
    "Tanh": "tanh",
    "ELU": "elu",
    "LeakyReLU": "leaky_relu",
    "GELU": "gelu",
    "SiLU": "silu",
    "Identity": "identity",
}
_POLICY_MODULES = ("stable_baselines3.common.policies", "sb3_contrib.common.maskable.policies")
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"
_PASS_THE_MODEL = "load it with SB3, and pass the model"
_TOO_LARGE = f"unpacked, it is larger than the limit of {MAX_AGENT_BYTES // files.MEGABYTE} MB for an agent"
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, RuntimeError, OSError)


def read_zip(path: Path, name: str) -> NetworkAgent:
    data = files.read_bytes(path, MAX_AGENT_BYTES, "an agent")
    with formats.blaming(path):
        fields, weights = _unzip(data, "data", "policy.pth")
        try:
            activation, shape = _read_fields(formats.load_json(fields))
        except (KeyError, TypeError, AttributeError, OverflowError) as error:
            raise ValueError(f"its data is not a Stable-Baselines3 model's ({error!r})") from None
        return NetworkAgent(name, _network(_read_tensors(weights), activation), shape)


def _unzip(data: bytes, *names: str) -> list[bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_AGENT_BYTES:
                raise ValueError(_TOO_LARGE)
            return [_unpack(archive, archive.getinfo(name)) for name in names]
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
    try:
        tensors = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
        size = sum(tensor.numel() * tensor.element_size() for tensor in tensors.values())
        arrays = {str(key): tensor.detach().numpy() for key, tensor in tensors.items()}
    except Exception as error:  # torch raises all manner of things for a damaged file
        raise ValueError(f"its policy.pth is damaged, or holds more than weights ({type(error).__name__})") from None
    if size > MAX_AGENT_BYTES:
        raise ValueError(_TOO_LARGE)
    return arrays


def _read_fields(fields: dict[str, Any]) -> tuple[str, tuple[int, ...]]:
    """The activation and the observation's shape, from the plain text that SB3 writes beside each pickle."""
    if fields.get("_last_original_obs") is not None:
        raise ValueError(
            f"it was trained under VecNormalize, whose statistics are not in the zip; {_PASS_THE_MODEL}"
            " or write it with coin_training.save_agent"
        )
    if fields["policy_class"].get("__module__") not in _POLICY_MODULES:
        raise ValueError(f"its policy is not PPO's or MaskablePPO's own MlpPolicy; {_PASS_THE_MODEL}")
    keywords = fields["policy_kwargs"]
    if keywords.get("features_extractor_class", _FLATTEN) != _FLATTEN:
        raise ValueError(f"it has a features extractor of its own; {_PASS_THE_MODEL}")
    if "Discrete" not in fields["action_space"][":type:"].replace("MultiDiscrete", ""):
        raise ValueError("its action space is not Discrete")
    text = keywords.get("activation_fn", "<class 'torch.nn.modules.activation.Tanh'>")
    found = re.fullmatch(r"<class 'torch\.nn\.modules\.\w+\.(\w+)'>", text)
    if not found or found[1] not in _ACTIVATIONS:
        raise ValueError(
            f"its activation {checks.shown(text)} is not one of {', '.join(_ACTIVATIONS)}; {_PASS_THE_MODEL}"
        )
    return _ACTIVATIONS[found[1]], tuple(int(size) for size in fields["observation_space"]["_shape"])


def is_actor_critic(model: Any) -> bool:
    """Whether this is a live SB3 model, or policy, whose `predict` only draws from a distribution over actions."""
    policy = getattr(model, "policy", model)
    return (
        hasattr(policy, "mlp_extractor")
        and str(getattr(model.predict, "__module__", None)).startswith(("stable_baselines3.", "sb3_contrib."))
        and _is_stock(policy, "_predict")
        and type(policy.action_space).__name__ == "Discrete"
    )


def is_plain_mlp(model: Any) -> bool:
    """Whether we can reproduce the play of a model that `is_actor_critic` exactly, without torch."""
    policy = getattr(model, "policy", model)
    activation = getattr(policy, "activation_fn", None)
    return (
        _is_stock(policy, "get_distribution", "extract_features", "_get_action_dist_from_latent")
        and type(policy.mlp_extractor).__module__ == "stable_baselines3.common.torch_layers"
        and str(type(policy.features_extractor)) == _FLATTEN
        and getattr(activation, "__module__", "").startswith("torch.nn.")
        and getattr(activation, "__name__", None) in _ACTIVATIONS
    )


def _is_stock(policy: Any, *methods: str) -> bool:
    return all(
        getattr(getattr(type(policy), method, None), "__module__", None) in _POLICY_MODULES for method in methods
    )


def copy_model(model: Any) -> NetworkAgent:
    """A frozen copy of a model that `is_plain_mlp`, with its VecNormalize statistics if it has any."""
    policy = getattr(model, "policy", model)
    normalising = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
    normaliser = None
    if normalising is not None and normalising.norm_obs:
        statistics = normalising.obs_rms
        scale = 1 / np.sqrt(statistics.var + normalising.epsilon)
        normaliser = Normaliser(statistics.mean.ravel(), scale.ravel(), normalising.clip_obs)
    elif normalising is None and getattr(model, "_last_original_obs", None) is not None:
        raise ValueError(
            "this model was trained under VecNormalize, but has none now; load it with env=VecNormalize.load(...)"
            " before you pass it on or to coin_training.save_agent"
        )
    tensors = {key: tensor.detach().cpu().numpy() for key, tensor in policy.state_dict().items()}
    network = _network(tensors, _ACTIVATIONS[policy.activation_fn.__name__], normaliser)
    return NetworkAgent(type(model).__name__, network, tuple(policy.observation_space.shape))


def _network(tensors: Mapping[str, Array], activation: str, normaliser: Normaliser | None = None) -> Network:
    unused = dict(tensors)

    def take(prefix: str) -> Dense:
        if f"{prefix}.weight" not in unused or f"{prefix}.bias" not in unused:
            raise ValueError(f"it has no layer {prefix}, so it is not an MlpPolicy")
        return Dense(unused.pop(f"{prefix}.weight"), unused.pop(f"{prefix}.bias"))

    def hidden(branch: str) -> list[Dense]:
        layers: list[Dense] = []
        while f"mlp_extractor.{branch}.{2 * len(layers)}.weight" in unused:  # Activations have the odd numbers
            layers.append(take(f"mlp_extractor.{branch}.{2 * len(layers)}"))
        return layers

    policy, value = [*hidden("policy_net"), take("action_net")], [*hidden("value_net"), take("value_net")]
    if unused:
        raise ValueError(f"it has a tensor {min(unused)!r} that a plain MlpPolicy hasn't; {_PASS_THE_MODEL}")
    trunk = []
    while min(len(policy), len(value)) > 1 and all(map(np.array_equal, policy[0], value[0])):
        trunk.append(policy.pop(0))
        value.pop(0)
    return Network.of(trunk, policy, value, activation, normaliser)
