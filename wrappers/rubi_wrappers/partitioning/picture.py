"""The picture of an impact matrix."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import PatchCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from scipy import sparse

from rubi_envs.jit.decorators import Array

PIXELS = 700
MOST_NAMED = 40


def draw_impact(impact: sparse.csr_array, order: Array, labels: Array, agents: Sequence[str]) -> Figure:
    """Rows and columns follow `order`, with each group in `labels` drawn together where its first member comes."""
    count, pixels = len(order), min(len(order), PIXELS)
    first = np.unique(labels[order], return_index=True)[1]
    order = order[np.argsort(first[labels[order]], kind="stable")]
    to_pixels = sparse.csr_array((np.ones(count), (order, np.arange(count) * pixels // count)), (count, pixels))
    image = np.ma.masked_equal((to_pixels.T @ impact @ to_pixels).toarray(), 0)

    figure = Figure(figsize=(9.5, 8.2), dpi=110, layout="constrained")
    axes = figure.subplots()
    scale = LogNorm(*(np.percentile(image.compressed(), (2, 100)) if image.count() else (1, 10)))
    shown = axes.imshow(image, cmap="viridis_r", norm=scale, extent=(0, count, count, 0), interpolation="none")
    figure.colorbar(shown, label="Impact", shrink=0.7)
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    sizes = np.diff(starts, append=count)
    boxes = [
        Rectangle((at, at), size, size)
        for at, size in zip(starts.tolist(), sizes, strict=True)
        if size * PIXELS > count
    ]
    axes.add_collection(PatchCollection(boxes, facecolor="none", edgecolor="#d7301f", linewidth=1))
    if count <= MOST_NAMED:
        names = [str(agents[agent]) for agent in order]
        axes.set_xticks(np.arange(count) + 0.5, names, rotation=90, parse_math=False)
        axes.set_yticks(np.arange(count) + 0.5, names, parse_math=False)
    axes.set(title=f"{count:,} agents in {len(starts):,} groups", xlabel="Agent affected", ylabel="Agent taken out")
    return figure
