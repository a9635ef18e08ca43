"""A source as text, unpacked if its first bytes say that it is compressed."""

import bz2
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from typing import Any, BinaryIO, TextIO

from isal import igzip, isal_zlib

from bmix_core.errors import InputError
from bmix_core.io.sources import Source

ZIP = b"PK\x03\x04"
_DAMAGE: Any = (
    EOFError,
    OSError,
    isal_zlib.error,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
)


def _only_member(raw: BinaryIO) -> Any:
    archive = zipfile.ZipFile(raw)
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if len(names) != 1:
        raise InputError(f"is an archive of {len(names)} files ({', '.join(names[:5])[:200]})")
    try:
        return archive.open(names[0])
    except RuntimeError as error:
        raise InputError("is an archive with a password or an unusual compression") from error


_UNPACKERS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": lambda raw: igzip.IGzipFile(fileobj=raw),
    b"\x28\xb5\x2f\xfd": zstd.ZstdFile,
    b"\xfd7zXZ": lzma.LZMAFile,
    b"BZh": bz2.BZ2File,
    ZIP: _only_member,
}


@contextmanager
def decoded(source: Source) -> Iterator[tuple[TextIO, BinaryIO]]:
    """The text, and the file beneath it, whose position tells how much has been read."""
    with source.open() as raw:
        start = raw.read(8)
        raw.seek(0)
        unpack = next((way for magic, way in _UNPACKERS.items() if start.startswith(magic)), None)
        try:
            try:
                stream = unpack(raw) if unpack else raw
            except InputError as error:
                raise InputError(f"{source} {error}. Unpack it, and give the table.") from error
            with io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace") as text:
                yield text, raw
        except _DAMAGE as error:
            raise InputError(
                f"{source} is truncated or damaged ({error}). Download or copy it again."
            ) from error
