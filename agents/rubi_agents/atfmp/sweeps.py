"""One sweep of log-linear learning: cells are repriced, and then each chain of flights draws its delays again."""

from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.model.chains import (
    Chains,
    Table,
    add_later_legs,
    cheapest_option,
    first_option,
    new_table,
    passed_on,
    pin_leg,
    price_leg,
)
from rubi_envs.atfmp.model.prices import MINUTE, repriced, route_price
from rubi_envs.atfmp.model.traffic import Traffic, count_below, route
from rubi_envs.jit.decorators import LANES, Array, at, inlined, kernel, lean_kernel, padded
from rubi_envs.jit.rng import uniform

NEGLIGIBLE = 5
"""A delay that costs this many temperatures more than another is not drawn."""
LONGEST_NAP = 6
"""A flight that keeps drawing the same delay sits out up to this many sweeps."""
PENALTY_FOR_PRICE = np.float32(0.06 / MINUTE)
HEAT_FOR_PRICE = 0.0016 / MINUTE
"""Where prices are high, so are the stakes. Each minute of price adds these fractions to penalty and temperature."""
HABIT_RATE = 0.026
FORGETTING = np.float32(0.996)
MOST_PRESSURE, HIGHEST_PENALTY = np.float32(1000), np.float32(2**29)


class Sky(NamedTuple):
    """The cells, as the learners see them. Costs are in the units of prices.

    Attributes:
        room: Capacity less occupancy.
        prices: What it costs to use a cell.
        penalty: What it costs on top of that if the cell is full.
        tolls: What one more flight would pay in all.
        pressure: By how much a lasting overload has raised the penalty, as a fraction.
    """

    room: Array
    prices: Array
    penalty: Array
    tolls: Array
    pressure: Array


class Learners(NamedTuple):
    """The flights' state. Arrays are by flight.

    Attributes:
        delays: Their present choices.
        due: The sweep in which each next chooses.
        repeats: How often in a row it has chosen the same.
        habit: From 0 to 1, how much it has lately favoured the delay that its chain lists as `kept`.
        forms_habits: Whether it may change what is kept. An earlier plan's delay stays as it is.
        random: The state of one stream of random numbers. Shape (1,).
    """

    delays: Array
    due: Array
    repeats: Array
    habit: Array
    forms_habits: Array
    random: Array


@lean_kernel
def reprice(sky: Sky, steps: Array, penalties: Array, growth: Array) -> int:
    """Move each cell's price and penalty with its load, and return how many cells are overloaded.

    Args:
        sky: The cells.
        steps: By minute of the horizon, how far a price moves for each aircraft over or under capacity.
        penalties: By minute, the penalty of a cell with no price and no pressure.
        growth: By minute, how fast the pressure in an overloaded cell rises.
    """
    overloaded, one = np.int32(0), np.float32(1)
    room, prices, pressure = sky.room, sky.prices, sky.pressure
    for sector in range((len(room) - LANES) // len(steps)):
        for minute in range(len(steps)):
            cell = at(sector * len(steps), minute)
            stakes = one + PENALTY_FOR_PRICE * np.float32(prices[cell])
            prices[cell] = price = repriced(prices[cell], -steps[minute] * stakes * np.float32(room[cell]))
            rise = growth[minute] * np.float32(room[cell] < 0) * (one + pressure[cell])
            # The tiny term keeps a fading pressure out of the subnormal numbers, which are slow.
            pressure[cell] = pressed = min(FORGETTING * pressure[cell] + rise + np.float32(1e-10), MOST_PRESSURE)
            sky.penalty[cell] = penalty = np.int32(min(penalties[minute] * stakes * (one + pressed), HIGHEST_PENALTY))
            sky.tolls[cell] = price + penalty * np.int32(room[cell] <= 0)
            overloaded = np.int32(overloaded + np.int32(room[cell] < 0))
    return int(overloaded)


@kernel
def revise_all(
    traffic: Traffic, chains: Chains, sky: Sky, learners: Learners, sweep: int, temperature: float, inertia: float
) -> None:
    """Let each chain that is due draw its delays, leg by leg, by a softmax over what they cost it.

    Args:
        traffic: The flights' routes.
        chains: Their limits and weights. Habits are written to its `kept` and `change`.
        sky: The cells. Room and tolls are kept up to date.
        learners: The flights' state, which is changed in place.
        sweep: The number of this sweep.
        temperature: Of the softmax, in the units of prices.
        inertia: What it costs to break a full habit, in those units.
    """
    table, delays = new_table(chains), learners.delays
    heat = np.zeros(len(table.top))
    for chain in range(len(chains.first) - 1):
        start, stop, due = chains.first[chain], chains.first[chain + 1], False
        for leg in range(start, stop):
            due |= learners.due[chains.legs[leg]] <= sweep
        if not due:
            continue
        for place in range(stop - start):
            flight = chains.legs[start + place]
            heat[place] = _heat(traffic, chains, sky, learners, table, place, flight, sweep, temperature)
            if not heat[place]:
                pin_leg(table, place, delays[flight], 0)
                continue
            if learners.forms_habits[flight]:
                chains.change[flight] = inertia * learners.habit[flight] * heat[place]
            _occupy(traffic, sky, flight, delays[flight], -1)
            price_leg(traffic, chains, sky.tolls, table, place, flight, int(NEGLIGIBLE * temperature * heat[place]) + 1)
        add_later_legs(chains, table, chain)
        for place in range(stop - start):
            if heat[place]:
                flight, first = chains.legs[start + place], first_option(chains, delays, chain, place)
                delay = draw(table, place, first, temperature * heat[place], uniform(learners.random, 0))
                _occupy(traffic, sky, flight, delay, 1)
                _remember(chains, learners, flight, delay, sweep)


@inlined
def _heat(
    traffic: Traffic,
    chains: Chains,
    sky: Sky,
    learners: Learners,
    table: Table,
    place: int,
    flight: int,
    sweep: int,
    temperature: float,
) -> float:
    """The factor on a leg's temperature, or 0 if it stays at its shortest delay without a draw."""
    delay = learners.delays[flight]
    idle = delay == chains.least[flight] and passed_on(chains, table, place, flight) == delay
    if idle and learners.due[flight] > sweep:
        return 0.0
    paid = route_price(traffic, sky.prices, flight, delay)
    cheap = (
        paid + chains.change[flight] * (chains.kept[flight] != delay) + NEGLIGIBLE * temperature
        <= chains.weight[flight]
    )
    if idle and cheap and not count_below(traffic, sky.room, flight, delay, 0):
        learners.due[flight] = sweep + LONGEST_NAP
        return 0.0
    return 1 + HEAT_FOR_PRICE * paid


@inlined
def _occupy(traffic: Traffic, sky: Sky, flight: int, delay: int, aircraft: int) -> None:
    for crossing in route(traffic, flight):
        enter, minutes = traffic.enter[crossing] + delay, traffic.minutes[crossing]
        for minute in range(padded(minutes)):
            cell = at(enter, minute)
            sky.room[cell] = room = np.int32(sky.room[cell] - np.int32(aircraft) * (np.int32(minute) < minutes))
            sky.tolls[cell] = sky.prices[cell] + sky.penalty[cell] * np.int32(room <= 0)


@inlined
def draw(table: Table, place: int, first: int, temperature: float, chance: float) -> int:
    """Draw a leg's delay from `first` on, with odds exp(-cost / `temperature`). `chance` is uniform from 0 up to 1."""
    drawn = cheapest_option(table, place, first)
    least, total = table.costs[place, drawn], 0.0
    for delay in range(first, table.top[place] + 1):
        excess = table.costs[place, at(delay, 0)] - least
        if excess < NEGLIGIBLE * temperature:
            odds = np.exp(-excess / temperature) if excess else 1.0
            total += odds
            # Each delay takes over with its share of the odds so far. What is left of the chance is uniform again.
            chance *= total
            drawn, chance = (delay, chance / odds) if chance < odds else (drawn, (chance - odds) / (total - odds))
    return drawn


@inlined
def _remember(chains: Chains, learners: Learners, flight: int, delay: int, sweep: int) -> None:
    learners.repeats[flight] = learners.repeats[flight] + 1 if delay == learners.delays[flight] else 0
    learners.due[flight] = sweep + min(1 + learners.repeats[flight] // 4, LONGEST_NAP)
    learners.delays[flight] = delay
    if learners.forms_habits[flight]:
        habit = learners.habit[flight] + HABIT_RATE * (
            (1 if delay == chains.kept[flight] else -1) - learners.habit[flight]
        )
        learners.habit[flight] = abs(habit)
        if habit < 0:
            chains.kept[flight] = delay
