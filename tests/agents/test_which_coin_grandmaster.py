"""The docs' figures come from far more games; these bounds hold their claims in place."""

import coin_envs
from coin_envs.agents.loading import shipped_file
from coin_training.settings.agents import architecture_of
from coin_training.settings.config import load_config

ID = "WhichCoin-v0"


def test_it_is_small_and_has_its_presets_network():
    architecture, config = (
        architecture_of(coin_envs.load_agent("grandmaster", ID)),
        load_config("which-coin-grandmaster"),
    )
    assert architecture == {key: getattr(config, key) for key in architecture}
    assert shipped_file("grandmaster", ID).stat().st_size < 2_000_000


def test_it_beats_the_champion():
    assert coin_envs.evaluate(ID, "grandmaster", "champion", games=20_000).low > 0.5
