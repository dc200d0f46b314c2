"""Arguments that several commands share."""

import ast
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rubi_envs import InputError
from rubi_envs.core.loading import NamedEnv

Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Jobs = Annotated[int, Option(help="How many processes to work in.")]
Day = Annotated[Path | None, Argument(help="A flight schedule or scenario folder. By default, a generated day.")]
Env = Annotated[
    str, Argument(metavar="ID_OR_MODULE:FACTORY", help="A PettingZoo ID, or a function that makes a ParallelEnv.")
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
    for setting in settings or []:
        if "=" not in setting:
            raise InputError(f"--set takes NAME=VALUE, not {setting!r}")
    return NamedEnv(name, {key: value(text) for key, _, text in (it.partition("=") for it in settings or [])})
