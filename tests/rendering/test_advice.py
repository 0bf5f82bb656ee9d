"""An adviser's marks cover none of the picture's labels, and none of each other's."""

import numpy as np
import pytest

import coin_envs
from coin_envs.play.series import play_out
from coin_envs.records.scenes import Story
from coin_envs.rendering import pygame_renderer
from coin_envs.rendering.advice import PLAYED, Mark, draw_marks
from coin_envs.rendering.shapes import HEIGHT, WIDTH, Box, Disc, Drawing, Piece, Text
from coin_envs.rendering.widgets import DANGER

POSITIONS = 12
EYE_RADIUS = 11


def painted(shapes):
    """Return which pixels the shapes cover."""
    return pygame_renderer.to_array(Drawing(tuple(shapes))).any(axis=2)


def labels_of(shapes, x=0, y=0):
    """Yield the rows and columns of the core of each text and each eye, judged without the code under test."""
    for shape in shapes:
        if isinstance(shape, Piece):
            yield from labels_of(shape.shapes, x + shape.x, y + shape.y)
        elif isinstance(shape, Text):
            width = 0.55 * shape.size * len(shape.text)
            left = shape.x - width * {"start": 0, "middle": 0.5, "end": 1}[shape.anchor]
            yield shape.text, around(x + left + width / 2, y + shape.y, width / 2, 0.36 * shape.size)
        elif isinstance(shape, Disc) and shape.radius == 3:  # This is the pupil of an eye.
            yield "eye", around(x + shape.x, y + shape.y, 0.7 * EYE_RADIUS, 0.7 * EYE_RADIUS)


def around(x, y, across, down):
    return np.s_[round(y - down) : round(y + down), round(x - across) : round(x + across)]


def decisions(id, viewer, rng):
    """Return some scenes of seeded games in which the viewer, or for an onlooker either seat, is to act."""
    agent = coin_envs.load_agent("greedy", id)
    scenes = []
    for seed in range(4):
        story = Story.of(play_out(agent.game, [agent, agent], seed=seed), viewer)
        scenes += [scene for scene in story.scenes if scene.position.seat in ((0, 1) if viewer is None else (viewer,))]
    return [scenes[index] for index in rng.permutation(len(scenes))[:POSITIONS]]


@pytest.mark.property
@pytest.mark.parametrize("viewer", [0, None])
@pytest.mark.parametrize("id", coin_envs.IDS)
def test_no_mark_covers_a_label(id, viewer):
    rng = np.random.default_rng(0)
    for scene in decisions(id, viewer, rng):
        # The last legal actions are the attacks, pushes and landings, which are the hardest to mark.
        actions = rng.permutation(scene.position.legal_actions()[-7:])[:3].tolist()
        marks = [Mark(action, str(rank)) for rank, action in enumerate(actions, 1)]
        if viewer is None:
            marks = [Mark(actions[0], "advised"), Mark(actions[-1], "played", PLAYED)]
        drawing = scene.drawing()
        shapes = draw_marks(scene.position, viewer, marks, drawing)
        tags = [shape for shape in shapes if isinstance(shape, Text)]
        backgrounds = [shape for shape in shapes if isinstance(shape, Box) and not shape.outline]
        assert {tag.text.partition(":")[0] for tag in tags} == {mark.label for mark in marks}
        covered = painted(shapes)
        assert [text for text, area in labels_of(drawing.shapes) if covered[area].any()] == []

        # The page draws only the tags over the controls' own shapes.
        counts = np.zeros((HEIGHT, WIDTH), int)
        for tag, box in zip(tags, backgrounds, strict=True):
            counts[around(tag.x, tag.y, box.width / 2 - 4, box.height / 2 - 4)] += 1
        own = [shape for control in drawing.controls for shape in control.marks]
        assert counts.max() == 1
        assert [text for text, area in labels_of(own) if counts[area].any()] == []
        for ring in (shape for shape in own if isinstance(shape, Disc) and shape.colour == DANGER):
            assert all(abs(complex(tag.x - ring.x, tag.y - ring.y)) > ring.radius + 12 for tag in tags)
