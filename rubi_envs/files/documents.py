"""JSON files."""

import json
from pathlib import Path
from typing import Any

from rubi_envs.core.errors import InputError
from rubi_envs.files.output import replacing


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not JSON: {error}") from None


def read_document(path: Path, kind: str, version: int) -> dict[str, Any]:
    """Read a file that this project stored, whose `format` must be `version`."""
    document = read_json(path)
    if not isinstance(document, dict) or "format" not in document:
        raise InputError(f"{path}: is not a saved {kind}, since it has no 'format'")
    if str(document["format"]) != str(version):
        raise InputError(
            f"{path}: has format {document['format']!r}, and this release reads {version}: upgrade rubi-envs"
        )
    return document


def write_document(path: Path, document: Any, indent: int | None = None) -> None:
    """Write JSON to `path`, whole or not at all. It replaces any file; inside `staged` the user's are safe."""
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(document, indent=indent))
