"""A game's scenes: every view shows the same moment, and a seat's view keeps hidden what the seat didn't see."""

import pytest
from plain_tactical import END_TURN, move
from staged_games import LINE

import coin_envs
from coin_envs.play.series import play_out
from coin_envs.records.game_record import GameRecord
from coin_envs.records.scenes import Story
from coin_envs.registry import make_game


@pytest.mark.property
@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_seats_view_agrees_with_everything_on_all_that_the_seat_can_see(id):
    agent = coin_envs.load_agent("greedy", id)
    picture = agent.game.picture
    for seed in range(3):
        record = play_out(agent.game, [agent, agent], seed=seed)
        everything = Story.of(record, None)
        for seat in (0, 1):
            story = Story.of(record, seat)
            told = []
            for scene in everything.scenes:
                seen = story.by_step[scene.step]
                assert seen.text() == picture.text(scene.position, seat)
                if scene.step:
                    before = everything.by_step[scene.step - 1].position
                    told += agent.game.text.events(before, record.steps[scene.step - 1], scene.position, seat)
                assert [event for each in (*story.scenes[: seen.number], seen) for event in each.events] == told


def test_a_seat_cannot_tell_whether_the_opponent_ended_its_turn_or_used_every_coin_in_the_fog():
    hidden = [move(coin, 1, 0) for coin in (0, 1, 2, 3, 5)]
    in_sight = move(4, 2, 0)

    def seen(*reply):
        steps = (*LINE, *LINE, 0, move(4, 2, 0), END_TURN, *reply)
        story = Story.of(GameRecord(make_game("TacticalGameFog-v0"), steps, ("a", "b")), 0)
        assert story.position.seat == 0 and "into sight" in story.scenes[-1].told()[0]
        return [(scene.drawing(), scene.told(), story.number_after(scene)) for scene in story.scenes]

    assert seen(in_sight, END_TURN) == seen(*hidden, in_sight) == seen(in_sight, *hidden)
