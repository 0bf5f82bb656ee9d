"""A game as an animated GIF."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from ..rendering import pygame_renderer
from ..utils.files import StrPath, write_atomically
from .scenes import Story

MAX_FRAMES = 1500  # Pillow holds them all in memory
_FRAME_MS, _LAST_FRAME_MS = 900, 3500
_PALETTE_SAMPLES = 5


def save_gif(story: Story, path: StrPath) -> Path:
    """Write a game as an animated GIF, with a frame for each scene.

    Args:
        story: The game, from one view.
        path: The file.

    Returns:
        The path written.
    """
    scenes = story.scenes[1:] or story.scenes  # The first is the empty board
    if len(scenes) > MAX_FRAMES:
        raise ValueError(f"this game has {len(scenes):,} scenes, and a GIF is limited to {MAX_FRAMES:,}")
    # One palette for all frames and no dithering, so that only what moves is stored again.
    # Neighbours are sampled too, or evenly spaced frames might all fall in one seat's turns and miss its colours.
    spaced = np.linspace(0, len(scenes) - 1, _PALETTE_SAMPLES, dtype=int).tolist()
    samples = sorted({max(number - back, 0) for number in spaced for back in range(3)})
    sheet = Image.fromarray(np.vstack([pygame_renderer.to_array(scenes[number].drawing()) for number in samples]))
    palette = sheet.quantize(255, Image.Quantize.FASTOCTREE)
    frames = (
        Image.fromarray(pygame_renderer.to_array(scene.drawing())).quantize(palette=palette, dither=Image.Dither.NONE)
        for scene in scenes
    )
    durations = [_FRAME_MS] * (len(scenes) - 1) + [_LAST_FRAME_MS]
    content = io.BytesIO()
    next(frames).save(content, "GIF", save_all=True, append_images=frames, duration=durations, loop=0, optimize=True)
    return write_atomically(path, content.getvalue())
