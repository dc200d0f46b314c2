"""JSON files."""

import json
from pathlib import Path
from typing import Any

from rubi_envs.core.errors import InputError
from rubi_envs.files.output import replacing
from rubi_envs.files.text import text_chunks


def read_json(path: Path) -> Any:
    """The value in a JSON file, in whatever encoding it was saved."""
    try:
        with path.open("rb") as file:
            return json.loads("".join(text_chunks(file)))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not JSON: {error}") from None


def read_document(path: Path, kind: str, version: int, oldest: int | None = None) -> dict[str, Any]:
    """Read a file that this project stored, whose `format` is `version`, or from `oldest` up. `kind` names it."""
    document = read_json(path)
    if not isinstance(document, dict) or "format" not in document:
        raise InputError(f"{path}: is not a saved {kind}, since it has no 'format'")
    if str(document["format"]).removesuffix(".0") not in map(str, range(oldest or version, version + 1)):
        advice = "upgrade rubi-envs" if str(document["format"]).isdigit() else "the file is damaged"
        raise InputError(f"{path}: has format {document['format']!r}, and this release reads {version}: {advice}")
    return document


def write_document(path: Path, document: Any, indent: int | None = None) -> None:
    """Write JSON to `path`, whole or not at all. It replaces any file; inside `staged` the user's are safe."""
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(document, indent=indent))
