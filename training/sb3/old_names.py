"""The trainer's modules that have moved or gone, and that zips from earlier releases still name."""

OLD_MODULES: dict[str, str | None] = {
    "coin_training.algorithms": None,
    "coin_training.algorithms.recurrent_buffer": "coin_training.sb3.recurrent_buffer",
    "coin_training.algorithms.recurrent_policy": "coin_training.sb3.recurrent_policy",
    "coin_training.algorithms.recurrent_ppo": "coin_training.sb3.recurrent_ppo",
    "coin_training.config": "coin_training.settings.schema",
    "coin_training.league": None,
    "coin_training.policy": "coin_training.networks.mlp",
    "coin_training.vec_env": None,
}
"""Where each one's classes are. None marks classes that a zip may hold, but that loading a model never uses."""
