"""What a tabular learner has learned."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rubi_envs.core.errors import InputError
from rubi_envs.files.documents import read_document, write_document

FORMAT = 1
Key = tuple[float, ...]


def key_of(observation: Any) -> Key:
    """An observation's numbers, whatever its space."""
    if isinstance(observation, Mapping):
        observation = [observation[name] for name in sorted(observation)]
    if isinstance(observation, tuple | list):
        return tuple(number for part in observation for number in key_of(part))
    return tuple(np.ravel(observation).tolist())


@dataclass
class TabularPolicy:
    """By agent and observation, the action values. In a state never seen, an agent plays action 0.

    Q-learning's policy plays the best action. Profit Sharing's values are odds, so its policy is a `roulette`.
    """

    values: dict[str, dict[Key, list[float]]]
    roulette: bool = False
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0), compare=False)

    def __call__(self, observations: Mapping[str, Any]) -> dict[str, int]:
        return {agent: self._choose(self.values[agent].get(key_of(it), [1.0])) for agent, it in observations.items()}

    def _choose(self, values: list[float]) -> int:
        if self.roulette:
            return int(np.searchsorted(np.cumsum(values), self.random.random() * sum(values)))
        return values.index(max(values))

    def save(self, path: str | PathLike[str]) -> None:
        tables = [
            {"agent": agent, "states": list(table), "values": list(table.values())}
            for agent, table in self.values.items()
        ]
        write_document(Path(path), {"format": FORMAT, "roulette": self.roulette, "tables": tables})

    @staticmethod
    def load(path: str | PathLike[str]) -> "TabularPolicy":
        document = read_document(Path(path), "policy", FORMAT)
        try:
            values = {}
            for table in document["tables"]:
                states, rows = (np.asarray_chkfinite(table[key], np.float64).tolist() for key in ("states", "values"))
                values[table["agent"]] = dict(zip(map(tuple, states), rows, strict=True))
            return TabularPolicy(values, document["roulette"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: is not a tabular policy ({type(error).__name__}: {error})") from None
