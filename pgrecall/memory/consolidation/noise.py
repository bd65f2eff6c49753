"""What the local tier prunes. Age alone never does it, nor a word that a memory merely contains."""

import re
from datetime import datetime

from pgrecall.memory.records import Memory
from pgrecall.statements.words import word_set

PASSING_DAYS = 14
_LONGEST_NOISE = 200
_FILLER = word_set(
    """ok okay yes yep done thanks thank you got it noted sure hi hello world test testing memory note todo tbd wip
    asdf foo bar baz placeholder lorem ipsum null none undefined redacted a this is just 123"""
)
PASSING = re.compile(
    r"(?:(?:I am|I'm|we are|we're|user is) )?"
    r"(?:(?:currently|still|now) (?:working on|debugging|investigating|looking (?:at|into)|waiting (?:for|on))"
    r"|(?:wip|in progress|current task|next step):)",
    re.IGNORECASE,
)
_SAYS_MORE = re.compile(r"[.!;]\s+\w|\n\s*\S|\s[—–-]\s|\b(?:because|but|turns out)\b", re.IGNORECASE)
"""What follows the state of the work is often what was learned from it."""


def why_noise(memory: Memory, now: datetime) -> str | None:
    if memory.importance > Memory.importance or memory.wordings or any(cited.explicit for cited in memory.citations):
        return None
    if len(memory.content) > _LONGEST_NOISE:
        return None
    if set(re.findall(r"\w+", memory.content.lower())) <= _FILLER:
        return "it says nothing"
    is_passing = PASSING.match(memory.content) and not _SAYS_MORE.search(memory.content)
    if is_passing and (days := (now - memory.affirmed_at).days) >= PASSING_DAYS:
        return f"a note on work in progress, {days:,} days old"
    return None
