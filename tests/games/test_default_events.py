"""The default events of an outside game tell the steps that it declares public, and no others."""

import card_games
import gymnasium as gym

import coin_envs
from coin_envs.games import toolkit as kit

HIGH = 1


def told(steps, seat, game_class=card_games.Cards, **options):
    """The texts of the seat's events for each step after the deal (given as the first step) and the first seat, 1."""
    position = kit.Position(game_class("Cards-v0", **options))
    texts = []
    for step in (steps[0], 1, *steps[1:]):
        before = position.clone()
        position.advance(step)
        texts.append(" ".join(event["text"] for event in position.game.text.events(before, step, position, seat)))
    return texts[2:]


class AllTold(kit.PlainText):
    def is_told(self, before, step, seat):
        return True


class Open(card_games.Cards):
    text = AllTold()


def test_a_game_with_secrets_tells_a_seat_only_its_own_actions_by_default():
    steps = [0, HIGH, 0, HIGH, 1, 0]
    assert told(steps, 0, rolls=True) == ["", "You choose: low.", "", "", "You choose: low."]
    assert told(steps, 1, rolls=True) == ["You choose: high.", "", "You choose: high.", "", ""]
    assert all(told(steps, None, rolls=True))


def test_a_game_may_tell_more():
    assert told([0, 0, 0, HIGH, 1], 0, Open, rolls=True)[2:] == ["The opponent chooses: high.", "The die shows 2."]


def test_a_game_that_says_which_steps_it_hides_is_believed():
    class Declared(card_games.Cards):
        secrets = kit.Secrets("plain", lambda state, seat: state["status"]["turn"] == 2)

    assert told([0, HIGH, 0, HIGH], 0, Declared) == ["The opponent chooses: high.", "You choose: low.", ""]


def test_the_other_seat_is_not_told_the_words_that_describe_the_movers_position():
    class Chatty(AllTold):
        def action_here(self, position, action):
            return f"move while holding {position.state['cards'][position.seat]}"

    class WithText(card_games.Cards):
        text = Chatty()

    assert told([1, 0, 0, HIGH], 0, WithText)[-1] == "The opponent chooses: high."
    assert told([1, 0, 0, HIGH], 1, WithText)[-1] == "You choose: move while holding 1."


def test_an_env_tells_the_opponents_moves():
    coin_envs.register_game("Cards-v0", Open)
    env = gym.make("Cards-v0", opponent=lambda observation, mask: HIGH, first=0, events=True)
    env.reset(seed=0)
    assert [event["text"] for event in env.step(0)[4]["events"]] == ["You choose: low.", "The opponent chooses: high."]
