"""A division of the agents into groups."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from rubi_envs.core.agents import names_from_json, names_to_json
from rubi_envs.core.errors import InputError
from rubi_envs.files.documents import read_document, write_document
from rubi_envs.jit.decorators import Array
from rubi_wrappers.teams import labels_from

FORMAT = 1


@dataclass(init=False, repr=False)
class Partition:
    """A division of the agents into groups.

    Args:
        groups: Lists of agents' names.
        independent: Whether no agent's actions touch another group's rewards, so that groups can share their twins.
    """

    groups: list[list[str]]
    independent: bool

    def __init__(self, groups: Iterable[Iterable[str]], independent: bool = False) -> None:
        given = list(groups) if isinstance(groups, Iterable) and not isinstance(groups, str) else [groups]
        for group in given:
            if isinstance(group, str) or not isinstance(group, Iterable) or not list(group):
                raise InputError(f"a partition's groups are lists of at least one agent's name, and {group!r} is not")
        self.groups, self.independent = [list(group) for group in given], independent

    def __len__(self) -> int:
        return len(self.groups)

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self.groups)

    def __repr__(self) -> str:
        kind = "independent groups" if self.independent else "groups"
        return f"<Partition into {len(self):,} {kind} of at most {max(map(len, self.groups), default=0):,}>"

    @staticmethod
    def from_labels(agents: Sequence[str], labels: Array, independent: bool = False) -> "Partition":
        """Put the `agents` with equal `labels` together, in the order of each group's first member."""
        groups: dict[int, list[str]] = {}
        for agent, label in zip(agents, labels.tolist(), strict=True):
            groups.setdefault(label, []).append(agent)
        return Partition(groups.values(), independent)

    def labels(self, agents: Sequence[str]) -> Array:
        """Each agent's group number. The partition must cover exactly these `agents`."""
        return labels_from(agents, self.groups, "the partition")

    @property
    def group_map(self) -> dict[str, list[str]]:
        """The groups as TorchRL's PettingZooWrapper takes them."""
        return {f"group_{number}": list(group) for number, group in enumerate(self.groups)}

    def shuffled(self, seed: int = 0) -> "Partition":
        """The control: groups of the same sizes, filled at random from `seed`."""
        agents = [agent for group in self.groups for agent in group]
        labels = np.repeat(np.arange(len(self)), [len(group) for group in self.groups])
        return Partition.from_labels(agents, np.random.default_rng(seed).permutation(labels))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the partition to the JSON file `path`."""
        groups = names_to_json(self.groups)
        write_document(Path(path), {"format": FORMAT, "independent": bool(self.independent), "groups": groups})

    @staticmethod
    def load(path: str | PathLike[str]) -> "Partition":
        """Read a partition from the JSON file `path`."""
        document = read_document(Path(path), "partition", FORMAT)
        groups, independent = document.get("groups"), document.get("independent")
        named = isinstance(groups, list) and all(
            isinstance(group, list) and group and all(isinstance(agent, str | int | float | list) for agent in group)
            for group in groups
        )
        if not named or not isinstance(independent, bool):
            raise InputError(f"{path}: a partition needs 'groups', as lists of names, and 'independent', true or false")
        return Partition([list(map(names_from_json, group)) for group in document["groups"]], independent)
