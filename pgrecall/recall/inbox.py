"""The rules and corrections that the person has typed lately, offered as memories. None is saved without a yes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from pgrecall.base.text import shorten
from pgrecall.errors import InputError, NotFound
from pgrecall.memory.index.postings import neighbours
from pgrecall.memory.records import SHORT_ID
from pgrecall.memory.scopes import scopes_of
from pgrecall.projects import git
from pgrecall.projects.context import Context
from pgrecall.projects.identity import default_name
from pgrecall.recall.conversations import visible_sessions
from pgrecall.recall.passages import Line, sentences
from pgrecall.recall.topics import terms_of, worth
from pgrecall.sessions.browsing import sessions_by_id
from pgrecall.statements.relations import relate
from pgrecall.statements.sameness import restatement_digest

LATEST_CONVERSATIONS = 50
LONGEST_TURN = 1_200
"""A longer one is mostly pasted, or is a brief for one task."""
_LONGEST_RULE = 400
_SHORTEST_PREFIX = 4
_FILLER = r"no|nope|ok|okay|yes|also|and|but|so|oh|wait|actually|again|almost|careful|btw|fyi"
_LEAD = rf"^(?:(?:{_FILLER}|please|note|important|rule)\b\W+)*"
_STANDING = re.compile(
    rf"{_LEAD}(?:always(?! (?:good|nice|better|best|glad|happy|an?|the)\b)|never(?! mind| an?\b))\b"
    rf"|{_LEAD}(?:(?:do not|don't) ever|remember\W+(?!when|what|how|the time)|keep in mind)\b"
    rf"|{_LEAD}prefer\b|\b(?:from now on|going forward|in (?:the )?future|next time|as a rule|by convention)\b"
    r"|\b(?:every time|whenever) you\b|\b(?:must|should|has to|have to) (?:always|never)\b"
    r"|\b(?:I|we)(?: always| really|'d)? prefer\b|\bwe use\b.*\b(?:not|never|instead|here)\b"
    r"|\bwe (?:always|never|only use|(?:do not|don't) (?:use|allow|do|commit))\b"
    r"|\bin (?:this|our) (?:repo|repository|project|codebase|team)\W+(?:we|always|never|use|all|every)\b"
    r"|\b(?:our|the team's|the) (?:convention|rule|policy) is\b"
    r"|[,;:–—-] (?:and |so )?(?:always|never) (?!mind)[a-z]+(?<!s)(?<!ed) |以后|今后|从现在[起开]|永远不要|不要再|一律",
    re.IGNORECASE,
)
_CORRECTING = re.compile(
    rf"{_LEAD}(?:(?:do not|don't|stop \w+ing|quit \w+ing)\b(?! (?:worry|bother|know|think|care|see|understand|do))"
    r"|(?:use|run|put|keep|write|call|name)\b.*(?:, not|\binstead of|\brather than)\b)",
    re.IGNORECASE,
)
_OBJECTING = re.compile(
    r"\W*(?:no|nope|wrong|almost|careful|actually|not quite|that's (?:not right|wrong))\s*[,.:;!–—-]|actually\b",
    re.IGNORECASE,
)
_INSISTING = re.compile(
    r", not (?!sure|really|just|only)|\b(?:must|has to|have to|never|always|instead of)\b", re.IGNORECASE
)
_ABOUT_THE_LAST = re.compile(
    r"(?:that|this|it|those|they)(?:'s|'re| is| are| was)\b|not |I (?!prefer|always|really)", re.IGNORECASE
)
_PASSING = re.compile(
    r"\b(?:for now|right now|yet|today|tonight|this time|this once|for this (?:one|task|change|pr)|at the moment)\b",
    re.IGNORECASE,
)
_POINTING = re.compile(
    r"\b(?:that|it|this|those|them|anything|there)\W*$|^\W*(?:\w+\W+){1,3}(?:that|it|this|those)\b", re.IGNORECASE
)
_OPENING = re.compile(rf"^(?:(?:{_FILLER})\b[\s,.:;!–—-]+)+", re.IGNORECASE)
_REASON = re.compile(r"(?:because|otherwise|it (?:breaks|causes))\b", re.IGNORECASE)


@dataclass(frozen=True)
class Offer:
    id: str
    content: str
    agent: str
    session_id: str
    turn: int
    when: datetime


def candidates(context: Context) -> list[Offer]:
    """Latest first, each once, without those that were answered or that a memory says already."""
    db, recent = context.db, visible_sessions(context)[:LATEST_CONVERSATIONS]
    sessions, found = sessions_by_id(db, context.settings, recent), dict[str, Offer]()
    # The name that it will have, so that an answer holds once the folder is a project.
    place = context.project() or default_name(git.find_root(context.cwd) or context.cwd)
    answered = {known for (known,) in db.rows("recall.inbox_answers")}
    for session, number, at, text, is_first in db.rows("recall.typed_turns", sessions=recent, longest=LONGEST_TURN):
        for rule in rules_in(text, is_reply=not is_first):
            digest = sha256(f"{place} {restatement_digest(rule)}".encode()).hexdigest()[:SHORT_ID]
            if digest not in answered and (said_in := sessions.get(session)):
                when = at or said_in.updated_at
                found.setdefault(digest, Offer(digest, rule, said_in.agent, said_in.session_id, number, when))
    offered = list(found.values())
    near = neighbours(db, scopes_of(context), [each.content for each in offered], context.now) if offered else []
    return [
        each
        for each, memories in zip(offered, near, strict=True)
        if not any(_says(memory.content, each.content) for memory in memories)
    ]


def chosen(offered: Sequence[Offer], ids: Sequence[str]) -> list[Offer]:
    found = {}
    for given in ids:
        wanted = given.strip().lower()
        fitting = [each for each in offered if len(wanted) >= _SHORTEST_PREFIX and each.id.startswith(wanted)]
        if not fitting:
            raise NotFound(f"The inbox has no {shorten(given, 60)!r}. `pgrecall memory inbox` lists what it has.")
        if len(fitting) > 1:
            raise InputError(f"{given!r} fits several in the inbox. Give more of the id.")
        found[fitting[0].id] = fitting[0]
    return list(found.values())


def rules_in(text: str, is_reply: bool) -> Iterator[str]:
    """`Don't …` corrects the agent only in a reply. In a first request it limits that one task."""
    said = [] if text.startswith(("/", "!")) else list(sentences(text))
    for sentence, following in zip(said, [*said[1:], ""], strict=False):
        plain = sentence.replace("’", "'")
        if Line(sentence).asks or len(sentence) > _LONGEST_RULE or _PASSING.search(plain):
            continue
        terms, rule = terms_of(sentence), _OPENING.sub("", sentence)
        if len(terms) <= 2 or _ABOUT_THE_LAST.match(rule.replace("’", "'")):
            continue
        forbids = _CORRECTING.match(plain) and not _POINTING.search(plain)
        corrects = is_reply and (forbids or (_OBJECTING.match(text) and _INSISTING.search(plain)))
        if _STANDING.search(plain) or (corrects and 1 in map(worth, terms)):
            # `pnpm` or `getUser` may open it, and must stay as typed.
            is_word = re.match(r"(?:always|never|do|don't|use|we|stop|from|please|remember|in|the)\b", rule)
            yield (rule[0].upper() + rule[1:] if is_word else rule) + f" {following}" * bool(_REASON.match(following))


def _says(memory: str, rule: str) -> bool:
    terms, relation = set(terms_of(rule)), relate(rule, memory)
    return len(terms.intersection(terms_of(memory))) >= 0.8 * len(terms) and not (relation and relation.is_conflict)
