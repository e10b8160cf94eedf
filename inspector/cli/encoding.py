"""Printing to a terminal whose encoding lacks some of our characters."""

import codecs
import io
import sys
import unicodedata


def print_in_any_locale() -> None:
    codecs.register_error("nearest", _nearest_ascii)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="nearest")


def _nearest_ascii(error: UnicodeError) -> tuple[str, int]:
    """mm² becomes mm2, and a character with no likeness its escape."""
    assert isinstance(error, UnicodeEncodeError)
    likeness = unicodedata.normalize("NFKC", error.object[error.start : error.end])
    return likeness.encode("ascii", "backslashreplace").decode(), error.end
