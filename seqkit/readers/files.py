"""Opening files, packed or not, and turning their bytes into text."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

import chardet
import pyarrow as pa

from seqkit.errors import InputError, listing

MOST_BYTES = 2**31  # of a file that is read whole
START = 2**24  # bytes that tell the encoding of a file that is streamed
STANDARD_INPUT = Path("-")
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
TABLES = (".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet")  # which count before a zip's other files
NO_TABLES = (".", "readme", "metadata")  # the starts of other names in a zip
DAMAGE = (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading this file into an `InputError`."""
    if path != STANDARD_INPUT and (not path.exists() or path.is_dir()):
        raise InputError(f"There is no file {str(path)!r}. Check the path.")
    try:
        yield
    except DAMAGE as error:
        raise InputError(f"Cannot read {path.name}: {error}. Save it again, as UTF-8 CSV for instance.") from None


def suffix_inside(path: Path) -> str:
    """That of the file once it is unpacked, in lower case."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with reading(path), zipfile.ZipFile(path) as archive:
            return PurePosixPath(_only_table(archive, path)).suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in OPENERS else suffix


def read_bytes(path: Path) -> bytes:
    """Return the decompressed content. A file larger than `MOST_BYTES` is refused without being held in memory."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            check_byte_count(archive.getinfo(_only_table(archive, path)).file_size, path)
    elif path != STANDARD_INPUT and path.is_file():
        with open_bytes(path) as file:  # seeking in a compressed stream decompresses in constant memory
            check_byte_count(file.seek(MOST_BYTES) + len(file.read(1)), path)
    with open_bytes(path) as file:  # in blocks, as the size of a pipe is unknown
        blocks = list(islice(iter(lambda: file.read(START), b""), MOST_BYTES // START + 1))
    check_byte_count(sum(map(len, blocks)), path)
    return b"".join(blocks)


def check_byte_count(byte_count: int, path: Path) -> None:
    """Raise `InputError` if `byte_count`, the decompressed size of `path`, exceeds `MOST_BYTES`."""
    if byte_count > MOST_BYTES:
        raise InputError(f"{path.name} is larger than the limit of 2 GB, once unpacked. Use a part of it.")


def decode_lines(content: bytes, path: Path) -> IO[str]:
    """Return `content` as a text stream in its detected encoding."""
    return io.TextIOWrapper(io.BytesIO(content), encoding_of(content, path))


def encoding_of(content: bytes, path: Path, most: int = MOST_BYTES) -> str:
    """Judged by the first `most` bytes, among the encodings that are still in use."""
    thai = ("cp874", "tis-620")  # which chardet would choose for any table of numbers with one accent or degree sign
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(content, encoding_era=era, exclude_encodings=thai, max_bytes=most)["encoding"]
    if found is None and path == STANDARD_INPUT:
        raise InputError("Standard input is not text. Pass a packed file or a workbook by its name.")
    if found is None:
        raise InputError(f"{path.name} is not text. Expected CSV, TSV, JSON Lines, .gz, .zip, .xlsx or .parquet.")
    return "utf-8" if found == "ascii" else found  # as a streamed file may go on in more than ASCII


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """A text file of any size."""
    with reading(path), open_bytes(path) as file:
        # A little more is read than is judged, which tells chardet that a last letter may be cut in two.
        encoding = encoding_of(file.read(START + 4), path, most=START)
        file.seek(0)
        with io.TextIOWrapper(file, encoding) as text:
            yield text


def standard_input() -> Iterator[str]:
    """Its lines. Piped ones are UTF-8, whatever the console's own encoding is."""
    try:
        yield from sys.stdin if sys.stdin.isatty() else (line.decode("utf-8-sig") for line in sys.stdin.buffer)
    except UnicodeDecodeError:
        raise InputError("Standard input is not UTF-8. Pass the file by its name instead.") from None


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Unpacked."""
    if path == STANDARD_INPUT:
        yield sys.stdin.buffer
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive, _open_member(archive, path) as file:
            yield file
    else:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield file


def _open_member(archive: zipfile.ZipFile, path: Path) -> IO[bytes]:
    try:
        return archive.open(_only_table(archive, path))
    except RuntimeError as error:  # a password, or an unusual compression
        raise InputError(f"Cannot unpack {path.name}: {error}. Unpack it yourself.") from None


def _only_table(archive: zipfile.ZipFile, path: Path) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/")]
    names = [name for name in names if not PurePosixPath(name).name.lower().startswith(NO_TABLES)]
    tables = [name for name in names if name.lower().endswith(TABLES)] or names
    if len(tables) != 1:
        found = listing(tables) or "none"
        raise InputError(f"Expected one table in {path.name}, found {found}. Unpack it, and name the one to read.")
    return tables[0]
