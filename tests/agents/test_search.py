"""`search`, and the champions that can guide it."""

import pytest
from sample_games import small_network
from tactical_table import PENNY, Table
from twins import TWINS

import coin_envs
from coin_envs.agents.agent_file import write_agent
from coin_envs.core.position import Position


def at_the_viewers_decision(id, story, viewer):
    """The true games, secrets and scripted dice to come included."""
    env = coin_envs.aec_env(id, illegal="raise")
    env.reset(seed=0, options=story.script(id, viewer))
    own, other = map(iter, story.actions)
    while (action := next(own if env.agent_selection == f"player_{viewer}" else other, None)) is not None:
        env.step(action)
    return env.batch.games


@pytest.mark.parametrize("guided", [False, True])
@pytest.mark.parametrize("secret", TWINS)
def test_its_choice_cannot_depend_on_a_secret(tmp_path, secret, guided):
    """It is handed the true table, as in an env, and must choose alike in twin games whatever its seed."""
    id, *stories = TWINS[secret]
    guide = f":{write_agent(tmp_path / 'guide.safetensors', small_network(id))}" if guided else ""
    search = coin_envs.load_agent(f"search:40{guide}", id)

    def choice(story, seed):
        games = at_the_viewers_decision(id, story, seed % 2)
        games.records["choices"]["key"] = seed
        search.play(games, games.rows, seed % 2, limit=1)
        return int(games.records["last_action"][0])

    for seed in range(12):
        assert choice(stories[0], seed) == choice(stories[1], seed)


@pytest.mark.property
@pytest.mark.parametrize("id", coin_envs.IDS)
@pytest.mark.parametrize("spec", ["search:1", "search:30", "search:30:champion"])
def test_it_plays_legally_and_a_seed_fixes_its_games(id, spec):
    first, again = (coin_envs.evaluate(id, spec, "random", games=10, seed=3) for _ in range(2))
    assert first == again
    assert first.illegal_actions == [0, 0]


@pytest.mark.parametrize(("id", "games"), [("WhichCoin-v0", 1500), ("TacticalGame6x6-v0", 200)])
def test_it_beats_greedy(id, games):
    assert coin_envs.evaluate(id, "search:100", "greedy", games=games).low > 0.5


def test_it_lands_on_a_coin_that_it_knows_to_be_its_own():
    aec = coin_envs.aec_env("WhichCoin-v0")
    aec.reset(seed=0, options={"first": 0, "dice": [3, 1, 2], "coins": [0, 1, 2, 3, 4, 5], "targets": [0, 1]})
    for action in (0, 2):
        aec.step(action)
    search = coin_envs.load_agent("search", "WhichCoin-v0", seed=0)
    assert search.choose(Position.at(aec.batch.games, 0)) == coin_envs.describe("WhichCoin-v0").action("land on A")


def test_it_takes_a_win_on_the_far_row():
    table = Table(ours={PENNY: (5, 0)})
    search = coin_envs.load_agent("search", table.id, seed=0)
    while table.result is None and table.seat == 0:
        table.env.step(search.choose(Position.at(table.env.batch.games, 0)))
    assert table.result[0] == "win"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("search:0", "budget"),
        ("search:1000001", "budget"),
        ("search:x", "whole number"),
        ("search:9:greedy", "network"),
    ],
)
def test_a_bad_search_is_refused(spec, message):
    with pytest.raises(ValueError, match=message):
        coin_envs.load_agent(spec, "WhichCoin-v0")
