"""What a tabular learner has learned."""

import base64
import zlib
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from rubi_agents.saving import load_policy, save_policy
from rubi_agents.spaces import DiscreteActions, masks_by_agent
from rubi_agents.tabular.keys import keys_of, with_masks
from rubi_envs.core.agents import names_from_json, names_to_json
from rubi_envs.core.errors import InputError, some
from rubi_envs.jit.decorators import Array


class Table(NamedTuple):
    """One agent's action `values`, as states × columns, in the order of the states' sorted `keys`."""

    keys: Array
    values: Array

    @staticmethod
    def of(keys: Array, values: Array) -> "Table":
        """A table with a copy of `keys` and `values`, which may come in any order."""
        order = np.argsort(keys)
        return Table(keys[order], values[order])

    def look_up(self, keys: Array) -> Array:
        """The rows for `keys`. A state that is not in the table has ones."""
        if not len(self.keys):
            return np.ones((len(keys), self.values.shape[1]))
        rows = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where((self.keys[rows] == keys)[:, None], self.values[rows], 1.0)


def informative(values: Array, roulette: bool) -> Array:
    """Which rows of a learner's `values` choose otherwise than a state that is not in the table. Only they are kept.

    `roulette` says whether they are odds, with 0 for an illegal action, or else values with -infinity.
    """
    if roulette:
        return ((values > 0) & (values < values.max(axis=1, keepdims=True))).any(axis=1)
    return values.argmax(axis=1) != np.isfinite(values).argmax(axis=1)


class TabularPolicy:
    """Q-learning's policy plays the best legal action. Profit Sharing's values are odds, so its policy is a roulette.

    In a state that was never seen, the first plays the first legal action, and the second any of them.

    Args:
        tables: By agent.
        actions: What their columns stand for.
        roulette: Whether the values are odds.
        seed: Starts the roulette's generator.
        keyed_by_masks: Whether the keys tell a state's action mask too, as they have since format 2.
    """

    def __init__(
        self,
        tables: Mapping[Any, Table],
        actions: DiscreteActions,
        roulette: bool = False,
        seed: int = 0,
        keyed_by_masks: bool = True,
    ) -> None:
        self.tables, self.roulette, self.rng = dict(tables), roulette, np.random.default_rng(seed)
        self._actions, self._keyed_by_masks = actions, keyed_by_masks
        self._spaces = actions.by_agent(list(tables))

    def __call__(self, observations: Mapping[str, Any], infos: Mapping[str, Any] | None = None) -> dict[str, int]:
        if unknown := [agent for agent in observations if agent not in self.tables]:
            raise InputError(f"the policy was not trained for {some(unknown)}")
        seen = np.fromiter((observations.get(agent, 0) for agent in self.tables), object)
        masks = masks_by_agent(self._spaces, observations, infos)
        chosen = self.act_batch(seen[None], None if masks is None else masks[None])[0].tolist()
        return {agent: action for agent, action in zip(self.tables, chosen, strict=True) if agent in observations}

    def act_batch(self, observations: Array, masks: Array | None = None) -> Array:
        """Worlds × agents actions, for a batch's `observations` and its `masks`, if it has any."""
        if observations.shape[1] != len(self.tables):
            raise InputError(f"the policy is for {len(self.tables):,} agents, and there are {observations.shape[1]:,}")
        keys, legal = keys_of(observations), self._actions.legal(masks, len(observations))
        if masks is not None and self._keyed_by_masks:
            keys = with_masks(keys, self._actions.own & ~legal)
        values = np.stack([table.look_up(it) for table, it in zip(self.tables.values(), keys.T, strict=True)], axis=1)
        if not self.roulette:
            return self._actions.starts + np.where(legal, values, -np.inf).argmax(axis=2)
        odds = np.where(legal, values, 0).cumsum(axis=2)
        return self._actions.starts + (odds <= self.rng.random((*keys.shape, 1)) * odds[..., -1:]).sum(axis=2)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the policy to `path`, as JSON with numbers only."""
        tables = [
            {"agent": names_to_json(agent), "keys": _packed(keys, "<u8"), "values": _packed(values, "<f8")}
            for agent, (keys, values) in self.tables.items()
        ]
        actions = [self._actions.counts.tolist(), self._actions.starts.tolist()]
        save_policy(
            path, "tabular", roulette=self.roulette, keyed_by_masks=self._keyed_by_masks, actions=actions, tables=tables
        )

    @staticmethod
    def load(path: str | PathLike[str], seed: int = 0) -> "TabularPolicy":
        """Read the policy that was saved to `path`. `seed` starts a roulette's generator."""
        return load_policy(path, seed, "tabular")

    @staticmethod
    def from_document(document: dict[str, Any], seed: int) -> "TabularPolicy":
        """The policy in a saved `document`, with a generator that `seed` starts."""
        saved = {names_from_json(table["agent"]): table for table in document["tables"]}
        if "actions" in document:
            actions = DiscreteActions(*document["actions"])
            rows = [(_unpacked(it["keys"], "<u8"), _unpacked(it["values"], "<f8")) for it in saved.values()]
        else:
            actions, rows = _from_format_1(list(saved.values()))
        tables = [Table.of(keys, values.reshape(len(keys), actions.own.shape[1])) for keys, values in rows]
        by_agent = dict(zip(saved, tables, strict=True))
        return TabularPolicy(by_agent, actions, document["roulette"], seed, document.get("keyed_by_masks", False))


def _from_format_1(tables: Sequence[dict[str, Any]]) -> tuple[DiscreteActions, list[tuple[Array, Array]]]:
    """It listed each state's numbers, and all agents had the same actions, from 0."""
    count = max(len(row) for table in tables for row in table["values"][:1])
    rows = [
        (keys_of(np.fromiter(map(np.array, it["states"]), object)[None])[0], np.asarray_chkfinite(it["values"], float))
        for it in tables
    ]
    return DiscreteActions([count] * len(tables), [0] * len(tables)), rows


def _packed(numbers: Array, dtype: str) -> str:
    return base64.b64encode(zlib.compress(numbers.astype(dtype).tobytes(), 3)).decode()


def _unpacked(text: str, dtype: str) -> Array:
    try:
        return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype)
    except zlib.error as error:
        raise ValueError(error) from None
