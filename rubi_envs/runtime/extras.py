"""The optional parts of the installation."""

from importlib.util import find_spec


class MissingExtra(ImportError):
    """A feature was used whose extra is not installed."""


def require_extra(extra: str, module: str) -> None:
    if find_spec(module) is None:
        raise MissingExtra(
            f"this needs {module}, from the extra {extra}: in the project's folder, pip install '.[{extra}]'"
        )
