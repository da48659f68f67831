"""Reads the user's files, and replaces them whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from postrender.errors import PostrenderError
from postrender.stream import Stream, read_stream


@contextmanager
def explaining(action: str) -> Iterator[None]:
    """Turns a failure of the file system into a message: `cannot <action>: <cause>`."""
    try:
        yield
    except OSError as error:
        raise PostrenderError(f"cannot {action}: {error.strerror or error}.") from None


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with explaining("use a temporary folder"), tempfile.TemporaryDirectory(prefix="postrender-") as folder:
        yield Path(folder)


def read_yaml(path: Path) -> Stream:
    with explaining(f"read {path}"):
        raw = path.read_bytes()
    return read_stream(raw, str(path))


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def replace_file(path: Path, content: bytes) -> None:
    """Keeps the file's mode, and writes through a symbolic link."""
    real = path.resolve()
    with explaining(f"write {path}, which is unchanged"), _beside(real) as staging:
        draft = staging / "new"
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        shutil.copymode(real, draft)
        draft.replace(real)


def replace_folder(path: Path, files: Mapping[str, bytes]) -> None:
    real = path.resolve()
    with explaining(f"write {path}"):
        real.parent.mkdir(parents=True, exist_ok=True)
        with _beside(real) as staging:
            write_folder(staging / "new", files)
            if real.exists():
                real.rename(staging / "old")
            (staging / "new").rename(real)


@contextmanager
def _beside(path: Path) -> Iterator[Path]:
    """A temporary folder on the same file system, from where a rename is atomic."""
    with tempfile.TemporaryDirectory(prefix=".postrender-", dir=path.parent) as folder:
        yield Path(folder)
