"""Files that are written whole or not at all."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path


def save_file(path: str | Path, content: str | bytes) -> None:
    """Text goes as UTF-8. If writing fails, the error names `path` and an old file is unchanged."""
    path, content = Path(path), content.encode() if isinstance(content, str) else content
    try:
        if (descriptor := standard_descriptor(path)) is not None:
            # Opened afresh, /dev/stdout would empty the file that the shell has pointed it at.
            with os.fdopen(descriptor, "wb", closefd=False) as stream:
                stream.write(content)
        elif is_stream(path):
            path.write_bytes(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def standard_descriptor(path: Path) -> int | None:
    """1 if `path` is where standard output goes, and 2 for standard error."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def is_stream(path: Path) -> bool:
    """Whether `path` is a pipe, a device or the like, which is written to but never replaced."""
    return path.exists() and not path.resolve().is_file()


def _replace(target: Path, content: bytes) -> None:
    """Write a temporary file beside `target`, and rename it over `target`."""
    with suppress(FileNotFoundError):
        os.close(os.open(target, os.O_WRONLY))  # a rename alone would get past a read-only file
    temporary = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                _copy_access(target, temporary)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # some disks say only now that they are full
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _copy_access(old: Path, new: Path) -> None:
    """Copy the owner, group and mode, as far as this user and this file system allow."""
    status = old.stat()
    if os.name == "posix":
        with suppress(OSError):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    with suppress(PermissionError):
        shutil.copymode(old, new)
