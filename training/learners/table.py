"""The table of learners, from which the config key `algorithm` chooses."""

from coin_envs.utils import checks, formats

from ..settings.schema import Config, int_if_whole
from ..settings.user_objects import UserObject
from .base import Learner
from .baselines.mmd import MMDLearner
from .baselines.nfsp import NFSPLearner
from .baselines.psro import PSROLearner
from .bayes.learner import BayesLearner
from .equilibrium_fit import EquilibriumFit
from .ppo.learner import PPOLearner

LEARNERS: dict[str, type[Learner]] = {
    "ppo": PPOLearner,
    "exact": EquilibriumFit,
    "bayes": BayesLearner,
    "mmd": MMDLearner,
    "psro": PSROLearner,
    "nfsp": NFSPLearner,
}


def learner_class(config: Config) -> type[Learner]:
    if not isinstance(config.algorithm, UserObject):
        return LEARNERS[checks.one_of("algorithm", config.algorithm, LEARNERS)]
    found = config.algorithm.value
    if not (isinstance(found, type) and issubclass(found, Learner)):
        raise ValueError(f"algorithm must be a subclass of coin_training.Learner, and {config.algorithm} is not one")
    return found


def with_learner_defaults(config: Config) -> Config:
    """Check the config's `[learner]` table, and fill in its defaults so that the run folder records them."""
    schema = learner_class(config).Settings
    for key in config.learner:
        if key not in schema.model_fields:
            suggestion = checks.suggestion(key, schema.model_fields)
            raise ValueError(
                f"the {config.algorithm} algorithm has no key {checks.shown(key)} in [learner]{suggestion}"
            )
    with formats.errors_naming("[learner]"):
        settings = formats.validate(schema, {key: int_if_whole(value) for key, value in config.learner.items()})
    for key, value in settings:
        # TOML has no None, so such a key is left out of the config, and then takes its default.
        if value is None and schema.model_fields[key].default is not None:
            raise ValueError(f"learner.{key} can be None only if that is its default, since config.toml can't hold it")
    return config.model_copy(update={"learner": settings.model_dump(exclude_none=True)})
