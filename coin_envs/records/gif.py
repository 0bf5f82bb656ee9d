"""Exports a game as an animated GIF."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from ..rendering import pygame_renderer
from ..utils.files import StrPath, write_atomically
from .scenes import Story

MAX_FRAMES = 1500  # Pillow holds all frames in memory, so their number is limited.
_FRAME_MS = 900
_LAST_FRAME_MS = 3500
_PALETTE_SAMPLES = 5


def save_gif(story: Story, path: StrPath) -> Path:
    """Write a game as an animated GIF with one frame for each scene, and return the file's path."""
    scenes = story.scenes[1:] or story.scenes  # The first scene is the empty board, which is skipped.
    if len(scenes) > MAX_FRAMES:
        raise ValueError(f"this game has {len(scenes):,} scenes, and a GIF is limited to {MAX_FRAMES:,}")
    # All frames share one palette and are not dithered, so the GIF stores only the pixels that change. The palette is
    # built from evenly spaced frames and their neighbours, since the spaced frames alone might all fall in one seat's
    # turns and miss the other's colours.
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
