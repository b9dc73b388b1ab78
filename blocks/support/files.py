"""Output files that are either whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from blocks.support.errors import KernelinkError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it has been written to its end."""
    if Path(path).exists() and not Path(path).is_file():  # a device or a pipe must stay what it is
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any long work, a path that cannot be written or is needed for something else."""
    taken = [Path(each).resolve() for each in inputs]
    for path in filter(None, outputs):
        target = Path(path).resolve()
        if any(
            target == each or (target.exists() and each.exists() and target.samefile(each)) for each in taken
        ):
            raise KernelinkError(
                f"{path} is also an input or another output of this command: choose another name"
            )
        if target.is_dir():
            raise KernelinkError(f"{path} is a folder: name a file")
        if not target.parent.is_dir():
            raise KernelinkError(f"cannot write {path}: there is no folder {Path(path).parent}")
        if not os.access(target if target.exists() else target.parent, os.W_OK):
            raise KernelinkError(f"cannot write {path}: permission denied")
        taken.append(target)
