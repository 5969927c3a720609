"""Saving files so that a failure leaves the old ones as they were."""

import os
import shutil
import uuid
from collections.abc import Collection, Mapping
from pathlib import Path

from rocframe.errors import RocError, listed


def checked_target(path: str | os.PathLike[str], suffixes: Collection[str]) -> Path:
    target = Path(path).expanduser()
    if target.suffix.lower() not in suffixes:
        raise RocError(f"Cannot save {target.name!r}: the suffix must be one of {listed(suffixes)}.")
    if not target.parent.is_dir():
        raise RocError(
            f"Cannot save {target.name!r}: the folder {str(target.parent)!r} does not exist. Create it first."
        )
    return target


def write_all(files: Mapping[Path, bytes]) -> None:
    """Write every file beside its place before any takes that place."""
    staged = {}
    try:
        for path, content in files.items():
            target = path.resolve()
            target.parent.mkdir(exist_ok=True)
            staged[target] = target.with_name(f".{uuid.uuid4().hex}.tmp")
            staged[target].write_bytes(content)
            if target.exists():
                shutil.copymode(target, staged[target])
        for target, temporary in staged.items():
            temporary.replace(target)
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)
