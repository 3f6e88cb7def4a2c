"""The one error that users see, and the wording that its messages share."""

import difflib
import logging
import re
from collections.abc import Iterable

# Control characters but tab and newline, those that reorder text, and bytes that are not UTF-8.
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """`text` with all that a terminal would obey spelled out, as `\\x1b`."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def _spell_out(record: logging.LogRecord) -> bool:
    record.msg, record.args = printable(record.getMessage()), None
    return True


logging.getLogger("zoo").addFilter(_spell_out)


class ZooError(Exception):
    """A mistake that the user can fix. The message says how."""

    def __str__(self) -> str:
        return printable(super().__str__())


class NotFinite(ZooError):
    """A model gave NaN or infinity."""


def listing(names: Iterable[object], most: int = 20) -> str:
    """Names joined by commas, with a count in place of those past `most`."""
    items = [str(name) for name in names]
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest if items else "none"


def unknown(what: str, name: str, valid: Iterable[str]) -> ZooError:
    """The error for a name that is not among `valid`, with the nearest one first."""
    choices = list(valid)
    nearest = difflib.get_close_matches(name, choices, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return ZooError(f"Unknown {what} '{name}'.{hint} Valid: {listing(choices, 40)}.")


def brief(error: BaseException) -> str:
    """The first line of another library's error."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300]
