"""A policy's episode as a GIF."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from rubi_agents.evaluation import play
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError
from rubi_envs.core.loading import NamedEnv
from rubi_envs.runtime.global_generators import undisturbed

MOST_FRAMES, MOST_PIXELS = 200, 1200
DRAWING_SECONDS = 4
FRAME_MILLISECONDS, LAST_MILLISECONDS = 350, 1500


def record_frames(env: NamedEnv, policy: Any, seed: int, length: int) -> list[Image.Image]:
    """Frames of one episode, from its start to its end; or none, if `env` does not draw with "rgb_array".

    A long episode, or one that is slow to draw, is shown at fewer of its steps.

    Args:
        env: The environment.
        policy: As in `rubi_envs.core.policy`.
        seed: The episode's.
        length: About how many steps it will take, to spread the frames evenly.
    """
    try:
        world = replace(env, arguments={**env.arguments, "render_mode": "rgb_array"}).batch(1)
    except InputError:
        return []  # Not every factory takes a render_mode.
    frames: list[Image.Image] = []
    seconds = 0.0
    with undisturbed(seed):
        for step, _ in enumerate(play(world, policy, seed)):
            fraction = min(step / max(length, 1), 1)
            is_due = len(frames) <= fraction * (MOST_FRAMES - 2) and seconds <= fraction * DRAWING_SECONDS
            if is_due or not world.acting.any():
                start = time.process_time()
                if (frame := _frame(world)) is None:
                    break
                seconds += (time.process_time() - start) * bool(frames)  # The first one loads the drawing code.
                frames.append(frame)
    world.close()
    return frames


def save_gif(frames: list[Image.Image], path: Path) -> None:
    """Write `frames`, of which there is at least one, to `path`."""
    durations = [FRAME_MILLISECONDS] * (len(frames) - 1) + [LAST_MILLISECONDS]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=durations, loop=0, optimize=False)


def _frame(world: Batch) -> Image.Image | None:
    try:
        picture = world.render()
    except NotImplementedError:
        return None
    if not isinstance(picture, np.ndarray):
        return None
    image = Image.fromarray(picture.astype(np.uint8, copy=False)).convert("RGB")
    image.thumbnail((MOST_PIXELS, MOST_PIXELS))
    return image.quantize(method=Image.Quantize.FASTOCTREE)
