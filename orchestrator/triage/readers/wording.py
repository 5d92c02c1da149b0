"""What people's words say about figures: whose they are, and whether they are content with them."""

import re
from typing import Literal

from orchestrator.triage.report import Owner

_OTHERS = "colleagues?|co-?workers?|friends?|teammates?"
PUBLISHED = (
    r"publish\w*|reference|ref|expect\w*|readme|official|upstream|yours|(?<!thank )you|docs?|claim\w*|documented"
    r"|your(?! script| harness| benchmark| tool| code| command| instructions| suite| repo)|documentation|theirs?"
    r"|guide|paper|leaderboard|blog|website|advertised|announced|target|original|reported|should|supposed|they"
    rf"|(?:my )?(?:{_OTHERS})|someone|maintainers?|authors?|table \d+|listed|stated|goal|project page"
)
OWN = (
    r"mine|my|me|i|we|ours?|actual(?:ly)?|observed|(?:re-?)?measured|local(?:ly)?|got|obtained|reproduced|repro"
    r"|re-?run|here|personal|replicated|reproduction"
)
FAILS_TO = (
    r"(?:cannot|can ?not|\w+n['’]t|not|never|unable to|fail\w* to|trying to|how (?:to|d\w+))(?: \w+){0,3}? "
    r"(?:get\w*|got|reproduc\w+|replicat\w+|match\w*|reach\w*|see\w*|obtain\w*|achiev\w+|same|close|near|agree|hold)"
)
REPEAT = r"(?:run|repeat|try|attempt|pass|trial) ?#?\d+(?![.,]?\d)|(?:\d(?:st|nd|rd|th)|first|second|third) (?:run|try)"
EDIT = r"(?im)^[^\w\n]*(?:edit|update|correction)(?: \d)?\b ?[:(,-]"
_CLAIM = (
    rf"mine|my(?! (?:{_OTHERS}))|ours?|for me|actual"
    r"|(?:i|we)(?:['’]\w+)?(?: \w+){0,2} (?:get|getting|got|see|seeing|saw|obtain\w*|measure\w*|observe\w*|found)"
)
_RAN = r"(?<!you )(?:ran|running|follow(?:ed|ing(?! *:))|using|used|tried|evaluat\w+|reproduced)"
_COMPLAINT = rf"{FAILS_TO}|(?:lower|higher)(?! is)|worse|differ\w*|mismatch\w*|discrepan\w+|nan|except"
_CITES = r"says|states|lists|copied|quot\w+|^\W*from|baseline|aim\w*|\w+\.md|your|i mean"
_HARMLESS = r"(?:no\w*|without|n['’]t|never)(?: \w+){0,2} (?:differ|mismatch|lower|worse)\w*|not sure"


def says(pattern: str, text: str) -> bool:
    return bool(re.search(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", text, re.IGNORECASE))


def side_in(label: str) -> Literal["", "own", "published"]:
    """Whether a column header or row label marks figures as the reporter's `own` or as `published`; "" if unclear."""
    published, own = says(f"{PUBLISHED}|base|baseline$", label), says(OWN, label)
    return "" if published == own else "own" if own else "published"


def owner_in(caption: str) -> Owner | None:
    """Whose figures a line such as "My results:" introduces: the user's (`own`) or somebody else's (`cited`).

    Returns `presumed` if the line is ambiguous, and None if it says nothing about that.
    """
    claims = says(_CLAIM, re.sub(FAILS_TO, "", caption, flags=re.IGNORECASE))
    if says(PUBLISHED, caption) or (says(_CITES, caption) and not claims):
        return "presumed" if claims or says(_RAN, caption) else "cited"
    return "own" if claims else "presumed" if says("i|we|me", caption) else None


def complains(sentence: str) -> bool:
    return says(_COMPLAINT, re.sub(_HARMLESS, "", sentence, flags=re.IGNORECASE))
