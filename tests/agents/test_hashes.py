"""A published hash follows an agent's play, and not its label."""

import copy

import pytest
from evaluation_agents import untrained

import coin_envs
from coin_envs.agents.loading import SHIPPED, shipped_file
from coin_envs.registry import game_class

ID = "WhichCoinMini-v0"
# Users' stored results hold these hashes, so they must not change with the package's version.
BOT_HASHES = {
    "random": "49db8841f4a1f693e581c4a316ff0f2cd3c3f2e37925f370f138c997ddd27fba",
    "greedy": "885d86916bbed9559a18c2d8e058af946d6107ca7b1f068880fd9528e6290337",
    "cautious": "b79f95569058794a34ca76f2016f030ada4876d7430c9638695a52a54dcd3db7",
    "search": "1cc3105b9c8724bd71ffa5d4bcdff63ae335f939c3727c4976e8a34bc0e6f200",
    "search:7": "b5bc751a8b0ed41f0caf5487995c97e5daff0151199e7abd8fdf53a19933929e",
}
CHAMPION_HASHES = {
    "WhichCoin-v0": "b454d6ffe28f31b1f654ef59aaef0f5e991c801c92401c3de5129e6445998275",
    "WhichCoinMini-v0": "21c3d7d55935824305d99ed2b2129804e83019871264cce3fddd7b056606d41c",
    "TacticalGame-v0": "389370d7e8fc2d51f5a895828ec01efc2dacb906bcf50c895af5c1614b7519d7",
    "TacticalGame6x6-v0": "687004f212a65367779ef051caf32b71796313b6ad90495ca9ea052bd93b7a7a",
    "TacticalGameFog-v0": "a6802c5fd956705b3cd55a485f4dfe034879e410b5aae294241bd9e2a158c51c",
}


def hashes(agents, id=ID, **options):
    return [agent["hash"] for agent in coin_envs.tournament(id, agents, games=2, **options).agents]


def test_a_label_neither_changes_a_hash_nor_makes_two_alike():
    specs = ["random", "greedy", "cautious", "search:2", "search:3", "search:2:champion", "champion"]
    labelled = [hashes({"mine": spec, "other": "random"})[0] for spec in specs]
    assert labelled == hashes(specs)
    assert len(set(labelled) - {None}) == len(specs)


def test_two_spellings_of_one_agent_have_one_hash():
    specs = ["search", "search:400", "SEARCH:0400", "search:2:champion", f"search:2:{shipped_file('champion', ID)}"]
    found = hashes(specs)
    assert found == [found[0]] * 3 + [found[3]] * 2


def test_the_bots_keep_the_hashes_that_were_published():
    assert hashes(list(BOT_HASHES)) == list(BOT_HASHES.values())


@pytest.mark.parametrize("id", CHAMPION_HASHES)
def test_a_champion_keeps_the_hash_that_was_published(id):
    assert hashes(["champion", "random"], id)[0] == CHAMPION_HASHES[id]


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_deterministic_play_is_another_play_for_a_network_and_not_for_a_bot(id):
    for spec in ("greedy", "random", *(name for name in SHIPPED if shipped_file(name, id).exists())):
        sampling, likeliest = (coin_envs.load_agent(spec, id, deterministic=flag).digest for flag in (False, True))
        assert sampling and (sampling != likeliest) == (spec in SHIPPED)


def test_the_same_weights_on_another_observation_are_another_play():
    agent = untrained(ID, 0)

    class TwoViews(game_class(ID)):
        modes = ("belief", "other")

        def layout_of(self, mode):
            return super().layout_of("belief")

    digests = []
    for mode in TwoViews.modes:
        twin = copy.copy(agent)
        twin.game = TwoViews(ID, mode, **agent.game.options)
        digests.append(twin.digest)
    assert agent.digest == digests[0] != digests[1]
