"""Users' text without what a terminal would act on."""

import re

ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)"
CONTROL = r"(?!\s)[\x00-\x1f\x7f-\x9f]"
REORDERING = r"[\u202a-\u202e\u2066-\u2069]"
UNDECODED = r"[\ud800-\udfff]"
UNPRINTABLE = re.compile("|".join([ESCAPE_SEQUENCE, CONTROL, REORDERING, UNDECODED]))


def printable(text: str) -> str:
    """`text` on one line, with single spaces."""
    return " ".join(UNPRINTABLE.sub("", text).split())
