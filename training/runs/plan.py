"""Checks all that a run needs before it writes or trains anything, and then lays out its folder.

A config may name a `previous_stage`. That stage is a whole run of its own, in a subfolder, and the later run starts
from that subfolder's agent. So no stage can start from an unrelated run, and one `resume` finishes them all.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import coin_envs
from coin_envs.utils import formats, specs
from coin_envs.utils.files import StrPath
from coin_envs.utils.run_folder import RunFolder

from ..learners.table import learner_class, with_learner_defaults
from ..networks.user_checks import check_user_network, in_networks_mode
from ..settings.agents import ARCHITECTURE_KEYS
from ..settings.config import load_config, read_overrides, settings_with_code, source_name, spec_list
from ..settings.presets import read_config_file
from ..settings.schema import Config
from ..settings.user_objects import names_live_agent
from .folder import check_empty, code_flags, code_overrides, locked, stored_settings, write_config
from .outside_agents import OutsideAgents
from .scoring import check_exploitability
from .unused_keys import check_unused_keys

_CHANGEABLE_ON_RESUME = ("total_steps", "threads", "device")


@dataclass(frozen=True)
class Plan:
    """A run that is ready to train: its checked config, its loaded agents, and any stage that must be trained first."""

    config: Config
    agents: OutsideAgents
    previous_stage: "Plan | None"

    def with_seed(self, seed: int) -> "Plan":
        previous_stage = self.previous_stage and self.previous_stage.with_seed(seed)
        return Plan(self.config.model_copy(update={"seed": seed}), self.agents, previous_stage)


def plan_new_run(source: StrPath, overrides: Mapping[str, Any] | None, seed: int | None) -> Plan:
    """Plan a run of a preset or a file. The overrides and the seed apply to every stage."""
    config = load_config(source, overrides, seed)
    file = read_config_file(source)
    changed_keys = set(read_overrides(overrides))
    stage = None if "init" in changed_keys else file.previous_stage
    previous = None if stage is None else plan_new_run(stage, overrides, seed)
    agents = OutsideAgents.load(config, needs_init=previous is None)
    with formats.errors_naming(source_name(source, overrides)):
        check_exploitability(config)
        config = checked_for_learner(config, agents.init, file.user_keys | changed_keys)
        for key in ARCHITECTURE_KEYS:
            if previous is not None and getattr(config, key) != getattr(previous.config, key):
                raise ValueError(
                    f"it starts from {stage}, which has {key}={getattr(previous.config, key)!r}: leave {key} out of"
                    " the file, or change it for every stage with --set"
                )
        return Plan(config, agents, previous)


def plan_resume(folder: RunFolder, overrides: Mapping[str, Any] | None) -> Plan:
    """Plan the rest of the run in a folder. A new `total_steps` applies to the last stage only."""
    changes = read_overrides(overrides)
    folder.read_summary()  # This refuses a folder of a newer format before anything is written to it.
    _check_changes(folder, changes)
    config = load_config(folder.config, changes)
    previous = None
    has_checkpoint = folder.checkpoint.exists()
    if folder.previous_stage().config.exists() and not (has_checkpoint or folder.init.exists()):
        shared_changes = {key: value for key, value in changes.items() if key != "total_steps"}
        previous = plan_resume(folder.previous_stage(), shared_changes)
    agents = OutsideAgents.load(config, previous is None and not has_checkpoint, folder)
    return Plan(checked_for_learner(config, agents.init), agents, previous)


def _check_changes(folder: RunFolder, changes: Mapping[str, Any]) -> None:
    """Require that the user gives a run's code again, and changes nothing else that the run was trained with."""
    stored = stored_settings(folder)
    code = settings_with_code(stored)
    for key, value in changes.items():
        is_given_again = _holds_objects(stored.get(key)) and _holds_objects(value)
        if not (key in _CHANGEABLE_ON_RESUME or is_given_again or value == stored.get(key)):
            raise ValueError(
                f"resume can change only total_steps, threads and device, not {key}; for other settings, start a new"
                " run with init set to this one's folder"
            )
    if missing := [f"{key}={value}" for key, value in code.items() if key not in changes]:
        flags = code_flags(code)
        raise ValueError(
            f"{folder.path} was trained with {' and '.join(missing)}, and code can't come from a config file: give it"
            f" again, with {code_overrides(code)} in Python" + ("" if flags is None else f", or with{flags}")
        )


def _holds_objects(value: Any) -> bool:
    return any(specs.imports_code(spec) or names_live_agent(spec) for spec in spec_list(value))


def checked_for_learner(config: Config, init: coin_envs.Agent | None, user_keys: Collection[str] = ()) -> Config:
    """Refuse a config that its learner can't train.

    Args:
        user_keys: The keys that the user gave, rather than a preset.

    Returns:
        The config, with the learner's defaults, and with any observation mode that a user's network names.
    """
    learner = learner_class(config)
    check_unused_keys(config, learner, user_keys)
    config = in_networks_mode(with_learner_defaults(config), user_keys)
    learner.check(config, init)
    check_user_network(config, init)
    return config


def lay_out(folder: RunFolder, plan: Plan) -> None:
    """Write the config and the agents' copies of a new run, and of its earlier stages."""
    check_empty(folder)
    with locked(folder):
        check_empty(folder)  # Another process may have used the folder before this one got the lock.
        write_config(folder, plan.config)
        if plan.previous_stage is not None:
            lay_out(folder.previous_stage(), plan.previous_stage)
        plan.agents.save_copies(folder)
