"""Two games that differ only in what a seat has not seen must look the same to it, in every way that it can look."""

import pickle
from itertools import zip_longest

import gymnasium as gym
import numpy as np
import pytest
from sample_games import pick, plain
from twins import TWINS

import coin_envs
from coin_envs.core.position import Position, View
from coin_envs.registry import game_class, make_game


def through_pettingzoo(id, story, viewer, **options):
    """What the viewer is shown at each of its decisions, and the true state at the last."""
    env = coin_envs.aec_env(id, events=True, illegal="raise", **options)
    env.reset(seed=0, options=story.script(id, viewer))
    own, other, shown = *map(iter, story.actions), []
    while True:
        if env.agent_selection != f"player_{viewer}":
            env.step(next(other))
            continue
        shown.append(plain([env.last(), env.render()]))
        if (action := next(own, None)) is None:
            return shown, env.state()
        env.step(action)


def as_learner(id, story, **options):
    other = iter(story.actions[1])
    env = gym.make(id, opponent=lambda observation, mask: next(other), events=True, illegal="raise", **options)
    shown = [env.reset(seed=0, options=story.script(id, 0)), env.render()]
    for action in story.actions[0]:
        shown += [env.step(action), env.action_masks(), env.render()]
    return plain(shown)


class Spy:
    """An opponent that records everything it is given, including the view's private state."""

    def __init__(self, actions):
        self.actions, self.handed = iter(actions), []

    def act(self, view):
        hidden = [view._resampled.games.records.tobytes(), view.sample(1).state.tobytes(), pickle.dumps(view.rng)]
        self.handed.append(plain([*map(view.observe, view.game.modes), view.action_mask(), *hidden]))
        assert not view._resampled.games.dice.size and not view._resampled.games.log.size
        return next(self.actions)


def as_opponent(id, story):
    spy = Spy(story.actions[0])
    env = gym.make(id, opponent=spy, illegal="raise")
    with pytest.raises(coin_envs.AgentError, match="StopIteration"):  # The story ends at the spy's decision
        env.reset(seed=0, options=story.script(id, 1))
        for action in story.actions[1]:
            env.step(action)
    return spy.handed


@pytest.mark.parametrize("secret", TWINS)
def test_a_secret_shows_in_no_observation_mask_info_event_text_or_picture(secret):
    id, story, twin = TWINS[secret]
    for mode, render_mode in zip_longest(game_class(id).modes, ["ansi"]):
        options = {"observation": mode, "render_mode": render_mode}
        assert as_learner(id, story, **options) == as_learner(id, twin, **options)
        for viewer in (0, 1):
            (shown, truth), (twin_shown, twin_truth) = (
                through_pettingzoo(id, each, viewer, **options) for each in (story, twin)
            )
            assert shown == twin_shown
    assert "to come" in secret or not np.array_equal(truth, twin_truth)
    last, twin_last = (through_pettingzoo(id, each, 1, render_mode="rgb_array")[0][-1] for each in (story, twin))
    assert last == twin_last


@pytest.mark.parametrize("secret", TWINS)
def test_a_secret_is_in_nothing_that_an_opponent_is_handed(secret):
    id, story, twin = TWINS[secret]
    assert as_opponent(id, story) == as_opponent(id, twin)


@pytest.mark.property
@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_game_drawn_from_a_seats_knowledge_looks_the_same_to_it(id):
    """In random games, this shows that a sample fits the seat's knowledge and that nothing shown reveals a secret."""
    game, rng, changed = make_game(id), np.random.default_rng(0), 0
    modes, greedy = [game.with_observation(mode) for mode in game.modes], coin_envs.load_agent("greedy", id)

    def shown(position):
        games, seat = position.games, position.seat
        arrays = [games.observe(games.rows, seat, mode) for mode in modes]
        chances = greedy.action_probabilities(games, games.rows, seat)
        return plain([seat, arrays, chances, game.picture.text(position, seat), game.picture.draw(position, seat)])

    position = Position(game)
    for seed in range(500):
        if position.done:
            position = Position(game)
        if position.is_chance:
            position.advance(int(rng.choice(position.legal_actions())))
            continue
        if seed % 4 == 0:
            sample = View(position.games, 0, seed).sample()
            assert shown(sample) == shown(position)
            changed += plain(sample.games.full_states(sample.games.rows)) != plain(
                position.games.full_states(position.games.rows)
            )
        position.advance(pick(position.action_mask(), rng))
    assert changed
