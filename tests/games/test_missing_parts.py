"""A game that leaves out its bots or its full state is not passed off as having them."""

import warnings

import card_games
import gymnasium as gym
import numpy as np
import pytest
from tiny_runs import TINY

import coin_envs
import coin_training
from coin_envs.games import toolkit as kit
from coin_envs.play.menu import Menu

ID, STATELESS = "Cards-v0", "Stateless-v0"


class Stateless(card_games.Cards):
    """Its `observe` gets the default mode's number when it is asked for the full state."""

    def layout_of(self, mode):
        return card_games.LAYOUT

    def fill_rules(self, rules):
        super().fill_rules(rules)
        rules["mode"] = 0


class SharedLayout(card_games.Cards):
    """It has a true full state, in the same layout as its observation."""

    def layout_of(self, mode):
        return card_games.FULL


@pytest.fixture(scope="module", autouse=True)
def registered(own_registry):
    for id, game_class in ((ID, card_games.Cards), (STATELESS, Stateless), ("SharedLayout-v0", SharedLayout)):
        coin_envs.register_game(id, game_class)


@pytest.mark.parametrize(
    "use",
    [
        lambda: coin_envs.evaluate(ID, "random", "greedy", games=2),
        lambda: coin_envs.tournament(ID, ["random", "cautious"], games=2),
        lambda: coin_envs.compare(ID, ["random"], ["random"], games=2),
    ],
    ids=["evaluate", "tournament", "compare"],
)
def test_a_bot_that_the_game_lacks_says_that_it_plays_at_random(use):
    with pytest.warns(UserWarning, match=r"Cards-v0 defines no (greedy|cautious) bot.*plays at random"):
        use()


def test_the_default_opponent_is_random_under_that_name():
    env = gym.make(ID, max_turns=2, first=0)
    env.reset(seed=0)
    assert env.step(0)[4]["opponent"] == "random"


def test_a_run_says_so_before_it_trains(tmp_path):
    (tmp_path / "cards.toml").write_text(f'id = "{ID}"\n')
    with warnings.catch_warnings(), pytest.raises(UserWarning, match="defines no greedy bot"):
        warnings.filterwarnings("error", "Cards-v0")
        coin_training.train(tmp_path / "cards.toml", tmp_path / "run", 0, TINY)


def test_the_page_prefers_random_to_a_bot_that_the_game_lacks():
    offer = Menu(ID).offers[ID]
    assert (offer.default_opponent, offer.default_adviser) == ("random", "random")
    assert "defines no such bot" in offer.descriptions()["greedy"]


@pytest.mark.filterwarnings("ignore:Cards-v0 defines no")
def test_the_probabilities_of_such_a_bot_are_uniform():
    bot = coin_envs.load_agent("greedy", ID)
    assert bot.probabilities(np.zeros(5), [1, 1]).tolist() == [0.5, 0.5]


def test_a_state_that_would_be_only_seat_0s_view_is_refused():
    games = coin_envs.make_batch(STATELESS, 2)
    games.reset(seed=0)
    for use in (games.state, lambda: gym.make(STATELESS, opponent="random", state_in_info=True)):
        with pytest.raises(ValueError, match="only seat 0's observation"):
            use()


def test_an_onlooker_of_such_a_game_sees_both_seats_secrets():
    position = kit.Position(Stateless(STATELESS))
    position.advance(1)
    assert {"seat 0, card: 0", "seat 1, card: 1"} <= set(position.game.picture.text(position, None).splitlines())


@pytest.mark.parametrize("id", [ID, "SharedLayout-v0"])
def test_a_true_state_is_given_in_any_layout(id):
    games = coin_envs.make_batch(id, 50)
    games.reset(seed=0)
    assert games.state()[:, card_games.FULL.slices["other_card"]].any()
