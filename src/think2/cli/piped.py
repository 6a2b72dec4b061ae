"""Standard input: the question, or beside a question a document, if one comes."""

import queue
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from think2.cli.output import complain
from think2.client.questions import MAX_QUESTION_CHARS
from think2.errors import UsageError
from think2.settings import decode_text
from think2.text.documents import MAX_FILE_BYTES, load_sources, read_source

# Cron, CI and many parent programs leave a pipe open and never write to it.
FIRST_SILENCE = 2.0
LATER_SILENCE = 10.0
_CHUNK = 1 << 16


def read_question() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        raise UsageError('Give a question, such as: think2 ask "What is 17 * 23?"')
    data = sys.stdin.buffer.read(MAX_QUESTION_CHARS + 1)
    if len(data) > MAX_QUESTION_CHARS:
        raise UsageError(f"The question is over the limit of {MAX_QUESTION_CHARS:,} characters. Shorten it.")
    return decode_text(data).strip()


def read_sources(files: Sequence[str], *, may_be_piped: bool) -> list[str]:
    """The texts of the files and of what is piped in. The file `-` waits for standard input, however long it takes."""
    texts = list(load_sources(Path(name) for name in files if name != "-"))
    if "-" in files:
        data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1) if sys.stdin else b""
        texts.append(read_source("on standard input", data))
    elif may_be_piped and (data := piped_bytes(MAX_FILE_BYTES)).strip():
        texts.append(read_source("on standard input", data))
    return texts


def piped_bytes(limit: int) -> bytes:
    """What is piped in, up to just past the limit. A pipe that falls silent is given up, with a warning."""
    if sys.stdin is None or sys.stdin.isatty():
        return b""
    # Unbuffered, since a thread that waits in a buffered read would keep Python from exiting.
    stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    if stream.seekable() and stream.tell():
        return b""  # someone else's, as in `while read q; do think2 ask "$q"; done < questions.txt`
    chunks: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read() -> None:
        size = 0
        with suppress(OSError, ValueError):  # nohup leaves an input that cannot be read
            while size <= limit and (chunk := stream.read(_CHUNK)):
                chunks.put(chunk)
                size += len(chunk)
        chunks.put(b"")

    threading.Thread(target=read, daemon=True).start()
    data = bytearray()
    try:
        while chunk := chunks.get(timeout=LATER_SILENCE if data else FIRST_SILENCE):
            data += chunk
    except queue.Empty:
        used = f"only its first {len(data):,} bytes are used" if data else "it is left out"
        complain(f"Standard input is open but silent, so {used}. To wait for it, pass --file -")
    return bytes(data)
