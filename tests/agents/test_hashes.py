"""A published hash follows an agent's play, and not its label."""

import copy
import hashlib

import pytest
from evaluation_agents import untrained

import coin_envs
from coin_envs.agents.loading import SHIPPED, shipped_file
from coin_envs.registry import game_class

ID = "WhichCoinMini-v0"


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


def test_the_built_ins_keep_the_hashes_that_were_published():
    def sha(text):
        return hashlib.sha256(text.encode()).hexdigest()

    version = coin_envs.__version__
    assert hashes(["greedy", "search", "search:7", "champion"]) == [
        sha(f"greedy {version}"),
        sha(f"{sha(f'search {version}')} 400 None"),
        sha(f"{sha(f'search:7 {version}')} 7 None"),
        "21c3d7d55935824305d99ed2b2129804e83019871264cce3fddd7b056606d41c",
    ]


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
