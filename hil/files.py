"""Writing that leaves a whole file or none."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hil.errors import InputError


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yields a path of the same name to write a file or a folder at; it becomes `path` if all goes well."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            yield draft
            # Without this, a power cut could leave the new name on an empty file.
            descriptor = os.open(draft, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
            draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}.") from error


def write(path: Path, content: str | bytes) -> None:
    with writing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def claim_folder(folder: Path) -> None:
    """Make sure, before any work is done, that results can go here and will replace none."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder} is not empty, and hil overwrites no earlier run. Choose another --out.")
        with TemporaryDirectory(dir=folder):
            pass
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}.") from error
