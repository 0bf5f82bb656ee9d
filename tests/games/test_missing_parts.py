"""A game that leaves out its bots or its full state is not passed off as having them."""

import card_games
import gymnasium as gym
import pytest

import coin_envs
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
        lambda: coin_envs.load_agent("search:2:greedy", ID),
        lambda: gym.make(ID, opponent=coin_envs.OpponentPool(["greedy"])),
    ],
    ids=["evaluate", "tournament", "search", "pool"],
)
def test_a_bot_that_the_game_lacks_is_refused(use):
    with pytest.raises(ValueError, match=r"Cards-v0 defines no (greedy|cautious) bot"):
        use()


def test_the_default_opponent_is_random_under_that_name():
    env = gym.make(ID, max_turns=2, first=0)
    env.reset(seed=0)
    assert env.step(0)[4]["opponent"] == "random"


def test_so_is_a_pools_default_member():
    env = gym.make(ID, max_turns=2, first=0, opponent=coin_envs.OpponentPool())
    env.reset(seed=0)
    assert env.step(0)[4]["opponent"] == "random"


def test_the_page_prefers_random_to_a_bot_that_the_game_lacks():
    offer = Menu(ID).offers[ID]
    assert (offer.default_opponent, offer.default_adviser) == ("random", "random")
    assert "greedy" not in offer.opponents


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
