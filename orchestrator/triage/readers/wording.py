"""What people's words say about figures: whose they are, and whether they are content with them."""

import re
from typing import Literal

from orchestrator.triage.report import Owner, Remark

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
_CLAIM = (
    rf"mine|my(?! (?:{_OTHERS}))|ours?|for me|actual"
    r"|(?:i|we)(?:['’]\w+)?(?: \w+){0,2} (?:get|getting|got|see|seeing|saw|obtain\w*|measure\w*|observe\w*|found)"
)
_RAN = r"(?<!you )(?:ran|running|follow(?:ed|ing(?! *:))|using|used|tried|evaluat\w+|reproduced)"
_COMPLAINT = (
    rf"{FAILS_TO}|(?:lower|higher)(?! is)|worse|differ\w*|mismatch\w*|discrepan\w+|deviat\w+|diverg\w+|drop(?:s|ped)?"
    r"|(?:is|are|was|were|way|far|bit|well|much|quite) (?:off|below|above|under|low|less|more|bad|poor|wrong|odd)"
    r"|off by|nowhere|gap|half|regress\w+|crash\w*|failed|fails|nan|time[ds]? out|no luck|zero|unlike|collaps\w+"
    r"|(?:un|ir|non-?)repro\w+|impossible|suspicious|terribl\w+|awful|tank\w*|plummet\w*|inconsisten\w+|behind"
)
_EXCEPTION = r"except|(?:apart|aside) from|other than|(?:but|just|though) not|all but|besides|otherwise"
_CITES = r"says|states|lists|copied|quot\w+|^\W*from|baseline|aim\w*|\w+\.md|your|i mean"
_THEIR_OWN = r"mine|ours|me(?=:)|my (?:own )?(?:numbers|results?|figures|scores?|output)|(?:i|we) (?:only )?(?:get|see)"
_SPEED = r"timings?|(?<!this )time(?! out)|latenc\w+|speed|slower|faster|memory|ms|seconds"
_FIGURES = "these|those|them|this|output|numbers|results?|figures|confirm|work"
_HARMLESS = (
    r"(?:no\w*|without|n['’]t|never)(?: \w+){0,2} (?:differ|mismatch|discrepan|fail|lower|worse|change|issue)\w*"
    r"|\b0 failed|not sure|different (?:machine|os|system|hardware|cpu|laptop)s?"
)
_AGREES = r"same|match\w*|identical|agree\w*|fine|good|spot on|exact\w*|ok|correct|equal|reproduc\w+|[✓✔✅]"
# Before a figure: it is asked about, wished for, past, a bound, or denied in a language that is not read.
_UNREAL = (
    r"\b(?:if|wish\w*|hop\w+|want\w*|need\w*|would|could|might|used to|once|previous\w*|earlier|anyone|anybody"
    r"|below|under|less than|short of|at most|up to|no|non|não|nicht|kein\w*|pas|niet|nie)\b[^.,:;()]*$|[<≤≠] ?$|!= ?$"
)
# What may follow a figure that is being stated. Anything else says something about it.
_FOLLOWS = (
    r"(?i)[\d.,:;!|/%*=±+()\[\]{}'\"`–—-]|$|(?:on|in|for|with|over|across|at|as|and|but|after|using|from|of|here"
    r"|now|too(?! good)|again|respectively|so|which|runs?|suite|benchmark|repos\w*|datasets?)\b"
)
_VERDICT = r"(?i) (?:only )?(?:is|was|are|gave|gives|came|looks|seems)\b\D*$|[ :=]+(?:n/a|null|none|[?-])\W*$"
# Words in another script, or a sign of dissent, may disown any figure.
UNREADABLE = re.compile(r"[\u0400-\u06ff\u3040-\u9fff\uac00-\ud7af]{4}|[👎❌]")


def says(pattern: str, text: str) -> bool:
    return bool(re.search(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", text, re.IGNORECASE))


def side_in(label: str) -> Literal["", "own", "published"]:
    """Whose figures a header or a label announces."""
    published, own = says(f"{PUBLISHED}|base|baseline$", label), says(OWN, label)
    return "" if published == own else "own" if own else "published"


def owner_in(caption: str) -> Owner | None:
    """Whose figures follow a line of prose. "I ran the script in your README" could go on either way."""
    claims = says(_CLAIM, re.sub(FAILS_TO, "", caption, flags=re.IGNORECASE))
    if says(PUBLISHED, caption) or (says(_CITES, caption) and not claims):
        return "presumed" if claims or says(_RAN, caption) else "cited"
    return "own" if claims else "presumed" if says("i|we|me", caption) else None


def complaint_in(clause: str, *, names_something: bool) -> Remark:
    """Whether a clause says that something differs; as an `exception`, something that the figures leave out.

    A `claim` speaks of figures of their own, which had better follow.
    """
    clause = re.sub(_HARMLESS, "", clause, flags=re.IGNORECASE)
    if says(_SPEED, clause) and not says(r"quality|tokens?|scores?|numbers|mrr|ndcg\S*|recall\S*", clause):
        return ""
    # Whatever the words: a "not" about the figures is a complaint.
    is_denied = (names_something or says(_FIGURES, clause)) and says(r"not?|never|nothing|\w+n['’]t", clause)
    is_complaint = says(_COMPLAINT, clause) or is_denied
    if says(_EXCEPTION, clause) or (is_complaint and says("rest|others?|remaining|else", clause)):
        return "exception"
    is_claim = says(_THEIR_OWN, clause) and not says(rf"{_AGREES}|these|those|this|above", clause)
    return "complaint" if is_complaint else "claim" if is_claim else ""


def is_stated(before: str, after: str) -> bool:
    """Whether a sentence gives a figure as measured, going by the words `before` and `after` the last one."""
    is_plain = re.match(_FOLLOWS, after) or (says(_AGREES, after[:24]) and not says("too", after))
    return bool(is_plain or says(_CLAIM, before)) and not re.search(_UNREAL, before, re.IGNORECASE)


def is_judged(rest: str) -> bool:
    """Whether the words after a metric or a row give a verdict in place of a figure, and no approving one."""
    return bool(re.match(_VERDICT, rest)) and not says(rf"{_AGREES}|{_SPEED}|done|ready|indexed|cached", rest)
