"""Read source files into the text that a person would see. Every entry point uses `read_source`."""

import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePath

from think2.errors import MissingExtraError, UsageError
from think2.settings import decode_text, marked_encoding
from think2.text.documents.delimited import read_table, starts_a_table
from think2.text.documents.limits import MAX_FILE_BYTES, MAX_SOURCE_CHARS, check_limit, check_size
from think2.text.documents.unread import find_notices, notice_of, with_notice

__all__ = ["MAX_FILE_BYTES", "MAX_SOURCE_CHARS", "Source", "check_size", "find_notices", "load_sources", "read_source"]

log = logging.getLogger("think2")

Source = str | os.PathLike[str]
"""A string is the document's text. A path is read."""

_FILE_NAME = re.compile(r"\S{1,300}\.(?:md|txt|pdf|docx?|pptx|xlsx|html?|[ct]sv|json)", re.IGNORECASE)
_HTML_START = re.compile(r"(?is)(?>[\s\ufeff]|<\?xml[^>]*>|<!--.*?-->)*+<(?:!doctype\s+html|html)[\s>]")
_SNIFFED_BYTES = 4096
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Office file, or one with a password. Save it as an unprotected .docx, .pptx or .xlsx",
    b"{\\rtf": "an RTF file. Save it as .docx or PDF",
    b"\x1f\x8b": "a compressed file. Unpack it first",
    **dict.fromkeys(
        (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*"), "an image. Run it through OCR first"
    ),
}


def load_sources(sources: Source | Iterable[Source] | None) -> tuple[str, ...]:
    """The text of each source. Blocks while it reads."""
    if isinstance(sources, dict | bytes) or not isinstance(sources, Iterable) or isinstance(sources, str):
        sources = [] if sources is None else [sources]  # type: ignore[list-item]
    texts: list[str] = []
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            raise UsageError(f"A source is a string of text or a pathlib.Path, not {type(source).__name__}.")
        if isinstance(source, str) and _FILE_NAME.fullmatch(source):
            log.warning("The source %r is taken as text. To read a file, pass a pathlib.Path.", source)
        texts.append(source if isinstance(source, str) else _read_file(Path(source)))
    check_size(texts)
    return tuple(texts)


def read_source(name: str, data: bytes, *, warn: bool = True) -> str:
    """The text of a file. Any parts that were not read are listed in its first line, and in a logged warning."""
    check_limit(name, len(data), MAX_FILE_BYTES, "bytes")
    text, unread = _convert(name, data)
    if not text.strip():
        left = f" Not read: {'; '.join(unread)}." if unread else ""
        raise UsageError(f"The source {name} holds no text.{left} If it is a scan, run it through OCR first.")
    check_limit(name, len(text), MAX_SOURCE_CHARS, "characters")
    if not unread:
        return text
    notice = notice_of(PurePath(name).name, unread)
    if warn:
        log.warning("%s", notice)
    return with_notice(text, notice)


def _read_file(path: Path) -> str:
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except IsADirectoryError:
        raise UsageError(f"The source {path} is a folder. Name the files in it one by one.") from None
    except OSError as error:
        raise UsageError(f"Cannot read the source {path}: {error.strerror}. Check the path.") from None
    return read_source(str(path), data)


def _convert(name: str, data: bytes) -> tuple[str, list[str]]:
    """The text, and the parts that were not read. The format is detected from the content first, then the name."""
    suffix, is_pdf = PurePath(name).suffix.lower(), data.lstrip().startswith(b"%PDF-")
    for magic, what in _OTHER_FORMATS.items():
        if data.startswith(magic):
            raise UsageError(f"The source {name} is {what}.")
    try:
        if is_pdf:
            from think2.text.documents.pdf import read_pdf

            return read_pdf(name, data)
        if data.startswith(b"PK\x03\x04"):
            from think2.text.documents.office import read_office

            return read_office(name, data)
        if _is_html(suffix, data):
            from think2.text.documents.web_page import read_html

            return read_html(name, data)
    except ImportError:
        raise MissingExtraError.for_extra("pdf" if is_pdf else "documents", f"Reading the source {name}") from None
    except UsageError:
        raise
    except Exception as error:  # A damaged file can fail anywhere in a parser, with any exception.
        kind = "PDF" if is_pdf else "file"
        raise UsageError(f"The source {name} is a damaged {kind} ({error!s:.200}). Export it again.") from None
    text = decode_text(data, f"The source {name}")
    check_limit(name, len(text), MAX_SOURCE_CHARS, "characters")
    is_table = suffix in (".csv", ".tsv") or (not suffix and starts_a_table(text))
    return read_table(name, text) if is_table else text, []


def _is_html(suffix: str, data: bytes) -> bool:
    if suffix in (".html", ".htm", ".xhtml"):
        return True
    start = data[:_SNIFFED_BYTES].decode(marked_encoding(data) or "utf-8", "ignore")
    return suffix not in (".txt", ".md") and bool(_HTML_START.match(start))
