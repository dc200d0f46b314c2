import random

import numpy as np
import torch

from rubi_envs.runtime.global_generators import GlobalGenerators, undisturbed

DRAWS = (random.gauss, np.random.normal, np.random.random, lambda: torch.rand(1).item())


def test_a_snapshot_notices_every_draw_and_undoes_it():
    with undisturbed(0):
        for pick in np.random.default_rng(0).integers(len(DRAWS), size=200):
            before = GlobalGenerators.now()
            with undisturbed():
                inside = DRAWS[pick]()
                assert GlobalGenerators.now() != before
            assert GlobalGenerators.now() == before and DRAWS[pick]() == inside
