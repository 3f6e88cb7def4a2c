"""What a prompt in English asks to be found: "Where are the red cups?" names a "red cup"."""

import re

from zoo.data.records import DEFAULT_TASK

UNNAMED = ("search", DEFAULT_TASK)
ARTICLE = r"(?:the|an?|any|some|all of|all|every|each|my|your|his|her|our|their|this|that|th[eo]se)"
PICTURE = rf"{ARTICLE} (?:picture|image|photo|photograph|scene|screenshot|screen|page|room)"
SEARCH = (
    r"find(?:ing)?|locat(?:e|ing)|spot|detect|seek|show me|point (?:to|at|out)|click on|"
    r"where(?:'s)?|"
    rf"(?:look|search|hunt|scan|check|watch)(?:ing)?(?: out| around| {PICTURE})? (?:for|at)"
)
NO_NAME = r"(?:it|them|you|out|what(?:ever)?|(?:any|every|some)thing)"
OPENINGS = (
    r"please|now|just|quickly|let's|help me|tell me|try (?:to|and)|go(?: and)?(?= find| look)",
    r"(?:can|could|would|will|do|did) (?:you|i|we)|(?:i|we|you)(?:'m|'re| am| are| can't| cannot)",
    r"(?:i|we|you)(?:'d| would)? (?:want|need|like|have)(?: to)?",
    r"(?:your|the) (?:task|job|goal|target) is(?: to)?|(?:target|task)(?=:)",
    SEARCH,
    r"see|is|are|was|were|(?:check )?(?:if|whether)|there(?:'s)?|how many",
    rf"in {PICTURE}",
    r"[a-z]+(?: out| up| me)?(?= (?:the|an?|my) )",  # One word before an article is a verb.
)
CLOSINGS = (
    rf"(?:in|on|within) {PICTURE}",
    r"please|for me|here|there|anywhere|somewhere|now|is|are|be|located|visible",
    r"quickly|as (?:quickly|fast|soon) as (?:possible|you can)",
)
OPENING = re.compile(rf"^(?:(?:{'|'.join(OPENINGS)})(?:[ ,:]+|$))*(?:{ARTICLE} )*")
CLOSING = re.compile(rf"[ ,]+(?:{'|'.join(CLOSINGS)})$")
AFTER_HEAD = re.compile(r" (?=(?:in|on|of|at|with|by|near|under|behind|beside|next|that|who) )")

IRREGULAR = {
    **{"people": "person", "men": "man", "women": "woman", "children": "child", "mice": "mouse"},
    **{"feet": "foot", "teeth": "tooth", "geese": "goose", "knives": "knife", "buses": "bus"},
    **{"skis": "ski", "taxis": "taxi", "menus": "menu", "wine glasses": "wine glass"},
}
# A noun's ending, and what the singular has in its place. The first that fits is taken.
ENDINGS = (
    *((rf"\b{plural}", one) for plural, one in IRREGULAR.items()),
    (r"ss|us|is|\bgas|lens|canvas|news|glasses|goggles|binoculars|scissors|pliers", r"\g<0>"),
    (r"headphones|jeans|pants|shorts|trousers|clothes|stairs|fries|settings", r"\g<0>"),
    (r"(cook|mov|brown|smooth|hood|neckt|\bt|\bp)ies", r"\1ie"),
    (r"ies", "y"),
    (r"(lea|loa|scar|hel|wol|\bcal)ves", r"\1f"),
    (r"(ss|x|ch|sh|ato)es", r"\1"),
    (r"(?<=\w\w)s", ""),
)


def target_of(prompt: str) -> str | None:
    """The noun phrase, in the singular and with no article. None if the prompt names nothing."""
    text = " ".join(re.sub(r"[?!.\"“”]", " ", prompt.lower().replace("’", "'")).split())
    if text in UNNAMED:
        return None
    text = OPENING.sub("", text)
    while (shorter := CLOSING.sub("", text)) != text:
        text = shorter
    head, *rest = AFTER_HEAD.split(text, maxsplit=1)
    return " ".join([singular(head), *rest]) or None


def is_search(prompt: str) -> bool:
    """Whether it asks in so many words to look for a thing that it names, or at one."""
    return bool(re.search(rf"\b(?:{SEARCH}) (?!{NO_NAME}\b)", prompt.lower()))


def singular(noun: str) -> str:
    """A detector is less sure of a plural than of one such thing."""
    for ending, replacement in ENDINGS:
        changed, fits = re.subn(f"(?:{ending})$", replacement, noun)
        if fits:
            return changed
    return noun
