"""The picture of a round with prices: a map of the overload, and the load and the prices through the day."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rubi_envs.atfmp.geography.maps import SectorMap, sector_map
from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.atfmp.viewer import EMPTY, OVERLOADED, blend, load_colours, pooled
from rubi_envs.jit.decorators import Array

WIDTH, HEIGHT, MARGIN, HEADER, LABEL = 960, 540, 16, 48, 24
MAP_WIDTH, OVERSAMPLING = 456, 2
BACKGROUND, TEXT, FAINT = (7, 12, 26), (232, 238, 246), (140, 156, 180)
CALM, BORDER, PRICED = (26, 52, 88), (70, 110, 155), (255, 205, 84)
BRIGHTEST_PRICE, REDDEST_OVERLOAD = 0.6, 30
"""In minutes, and in aircraft-minutes. They are fixed, so that the frames of a film can be compared."""


def dashboard(airspace: Airspace, delays: Array, prices: Array, title: str) -> Array:
    """Draw a round, as height × width × 3 bytes. A day whose sectors have no outlines gets no map.

    Args:
        airspace: The day.
        delays: By flight.
        prices: Sectors × minutes, in minutes of delay.
        title: It stands before the totals.
    """
    occupancy, capacity = (it[:, : prices.shape[1]] for it in airspace.load(delays))
    overload, mapped = np.maximum(occupancy - capacity, 0).sum(axis=1), sector_map(airspace.scenario)
    image = Image.new("RGB", (WIDTH, HEIGHT), BACKGROUND)
    draw, large, small = ImageDraw.Draw(image), ImageFont.load_default(20), ImageFont.load_default(14)
    totals = f"{np.count_nonzero(delays):,} of {len(delays):,} flights wait {delays.sum():,} minutes in all"
    draw.text((MARGIN, MARGIN), title, TEXT, large)
    draw.text((WIDTH - MARGIN, MARGIN), f"{totals}. Overload: {overload.sum():,}", TEXT, large, "ra")

    def panel(label: str, pixels: Image.Image, left: int, top: int) -> None:
        draw.text((left, top + 4), label, FAINT, small)
        image.paste(pixels, (left, top + LABEL))

    left, half = MARGIN + (MAP_WIDTH + MARGIN if mapped else 0), (HEIGHT - HEADER - MARGIN) // 2
    size = WIDTH - MARGIN - left, half - LABEL
    if mapped:
        panel("Overload by sector", _map(mapped, overload, MAP_WIDTH, 2 * half - LABEL), MARGIN, HEADER)
    loads = load_colours(occupancy, capacity, *size)
    panel("Load: sectors down, time across, red above capacity", Image.fromarray(loads), left, HEADER)
    shades = np.sqrt(pooled(prices, *size) / BRIGHTEST_PRICE)
    panel("Prices", Image.fromarray(blend(EMPTY, PRICED, shades)), left, HEADER + half)
    return np.array(image)


def _map(mapped: SectorMap, overload: Array, width: int, height: int) -> Image.Image:
    size, stretch = OVERSAMPLING * np.array([width, height]), np.array([1, -mapped.aspect])
    pixels_a_degree = stretch * np.abs(size / ((mapped.high - mapped.low) * stretch)).min()
    colours = blend(CALM, OVERLOADED, np.sqrt(overload / REDDEST_OVERLOAD)).tolist()
    image = Image.new("RGB", tuple(size.tolist()), EMPTY)
    draw = ImageDraw.Draw(image)
    for sector, rings in mapped.outlines.items():
        for ring in rings:
            corners = (ring - (mapped.low + mapped.high) / 2) * pixels_a_degree + size / 2
            draw.polygon(corners.ravel().tolist(), tuple(colours[sector]), BORDER)
    return image.reduce(OVERSAMPLING)
