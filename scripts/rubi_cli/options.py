"""Arguments that several commands share."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperGroup, TyperOption

from rubi_envs import InputError
from rubi_envs.core.loading import NamedEnv

Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Jobs = Annotated[int, Option(help="How many processes to work in.")]
Day = Annotated[Path | None, Argument(help="A schedule, so6 file or scenario folder. By default, a generated day.")]
Env = Annotated[
    str, Argument(metavar="ID_OR_MODULE:FACTORY", help="A PettingZoo ID, or a function that makes an environment.")
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="An argument of the environment. May be repeated.")
]
DefaultAction = Annotated[str | None, Option(help="The action that means doing nothing, such as 0 or [0,0].")]
Teams = Annotated[str | None, Option(help="Who works together: all, kind, or lists of names.")]


def value(text: str | None) -> Any:
    """A Python literal, true or false; anything else is the text itself."""
    if text is None or text.lower() in ("true", "false"):
        return text and text.lower() == "true"
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def named_env(name: str, settings: list[str] | None) -> NamedEnv:
    return NamedEnv(name, {key: value(text) for key, text in assignments("--set", settings).items()})


def assignments(option: str, given: list[str] | None) -> dict[str, str]:
    """The NAME=VALUE pairs of an `option` that may be repeated, though not with the same name."""
    pairs: dict[str, str] = {}
    for pair in given or []:
        name, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"{option} takes NAME=VALUE, not {pair!r}")
        if name in pairs:
            raise InputError(f"{name} is given twice, as {pairs[name]} and as {text}: give it once")
        pairs[name] = text
    return pairs


class RefusingRepeats(TyperGroup):
    """Refuses a second value for an option that takes one, in every command. Typer would keep the last in silence."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, words = super().resolve_command(ctx, args)
        if command is not None:
            _refuse_repeats(command, iter(words))
        return name, command, words


def _refuse_repeats(command: Any, words: Iterator[str]) -> None:
    takes_value = [it for it in command.params if isinstance(it, TyperOption) and not it.is_flag and not it.count]
    options = {spelling: option for option in takes_value for spelling in option.opts}
    seen = set()
    for word in words:
        spelling, equals, _ = word.partition("=")
        if word == "--":
            return
        if word in getattr(command, "commands", ()):
            return _refuse_repeats(command.commands[word], words)
        if option := options.get(spelling):
            if option.name in seen and not option.multiple:
                raise InputError(f"{spelling} is given twice, and takes one value: give it once")
            seen.add(option.name)
            if not equals:
                next(words, None)
