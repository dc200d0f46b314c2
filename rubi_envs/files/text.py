"""From bytes to text."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

CHUNK_BYTES = 2**22
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "mac-roman", "cp1251", "gb18030", "cp932", "cp949"),
)
"""A few accents in a table of codes are too little to tell further Latin code pages from Windows-1252."""
FIRST_TELLING_LINE = re.compile(rb"(?m)^.*[\x00\x80-\xff]")


def text_chunks(stream: IO[bytes]) -> Iterator[str]:
    """The text of `stream`, piece by piece, without a byte order mark. It may raise UnicodeError."""
    decoder = None
    while chunk := stream.read(CHUNK_BYTES):
        # Plain ASCII reads the same in all of them, so the choice waits for the first line that shows anything.
        if decoder is None and (not chunk.isascii() or b"\0" in chunk):
            import chardet

            chunk += stream.read(CHUNK_BYTES)
            sample = chunk[next(FIRST_TELLING_LINE.finditer(chunk)).start() :]
            encoding = chardet.detect(sample, include_encodings=ENCODINGS)["encoding"]
            decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
        # Files that were joined end to end have a byte order mark each.
        yield decoder.decode(chunk).replace("\ufeff", "") if decoder else chunk.decode()
    if decoder:
        yield decoder.decode(b"", final=True)
