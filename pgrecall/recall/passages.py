"""A stretch of a conversation, a commit's message or a memory, and choosing the few sentences that hold its point."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from math import log1p
from typing import Literal

from pgrecall.base.text import clip, cost, split_sentences
from pgrecall.recall.topics import COMMON, Weights, terms_of, worth
from pgrecall.sessions.records import Turn
from pgrecall.statements.relations import relate

Source = Literal["memory", "session", "commit"]

LONGEST_TURN = 6_000
_LONGEST_SENTENCE, _SHORT_TURN, _SHORT_ANSWER, _LABEL = 420, 160, 60, 30
_MOST_LINES, _SUBJECT_TERMS = 250, 16
_OF_DECIDING = "amend amendment convention decision policy recap settled supersede understood"
_ON_TOPIC = 2
"""The weight of a prompt's terms with which a turn is wholly about it."""
_WORTH_ADDING = 0.15
"""Of the best sentence's worth. What is below this is left out, even if there is room."""
_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_LISTED = re.compile(r"[-*+•]\s")
_QUOTED = re.compile(r"^[ \t]*>.*", re.MULTILINE)
_BLOCK_END = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*+•|]|#+|\d{1,3}[.)])\s)")


def _cues(*phrases: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(phrases)})\b", re.IGNORECASE)


_RULE = _cues(
    r"must|never|always|only|exactly|do not|don['’]t|cannot|can['’]t|has to|have to|needs? to|should(?:n['’]t)?",
    r"instead|rather than|at (?:most|least)|except|unless|keeps?|stays?|requires?d?|decided|decision|agreed|settled",
    r"policy|rules?|convention|invariant|contract|because|otherwise|so that|on purpose|deliberately",
)
_LAYING_DOWN = _cues(
    r"must|never|(?<!it['’]s )always|has to|have to|should (?:be|stay|not)|shouldn['’]t|at most|from now on",
    r"(?:^|(?<=[-—:;,] ))(?:do not|don['’]t|keep|use|leave|drop|make it|only)|we (?:decided|agreed|use|need|want)",
    r"the (?:rule|policy|convention|limit) is",
)
_SUMMING_UP = _cues(r"recap|to sum|in summary|in short|settled|decided|decision|final|going forward|conclusion")
_SUPERSEDING = _cues(r"amend(?:ment|ed|ing|s)|supersed\w+")
_AMENDING = _cues(
    r"no longer|any ?more|from now on|going forward|revert\w*|revis(?:e|ed|ing|ion)",
    r"scra(?:p|tch) th\w+|chang(?:e|ed|ing) (?:of plans?|(?:my|our) minds?)",
    r"(?:new|old|earlier|previous) (?:rule|policy|decision|limit)",
    r"(?:updates?|changes?|correction) (?:to|on) (?:the|our)",
)
_OBJECTING = _cues(
    r"no|nope|not|neither|wrong|almost|careful|wait|stop|don['’]t|do not|(?:that|it)(?:['’]s| is) (?:not|wrong)"
)
_REPLACING = _cues(
    r"(?:bump|raise|lower|increase|reduce|extend|shorten|cut|switch|change|move) (?:\S+ ){1,4}to",
    r"now,? (?:rather than|instead of|not)|(?:rather than|instead of) (?:\S+ ){1,3}now",
)
_AGREEING = _cues(
    r"yes|yep|yeah|yup|ok|okay|sure|fine|right|exactly|correct|agreed|approved|perfect|good|great|ship it|lgtm",
    r"that['’]s (?:it|right|the)|that works|works for me|(?:sounds|looks) (?:good|right|fine)|makes sense|fair enough",
    r"(?:let['’]s |please )?(?:do (?:it|that)|go (?:ahead|with|for))|option \w|the (?:first|second|former|latter)",
    r"[a-d1-4](?=\W*$)",
)
_PROPOSING = _cues(r"suggest|recommend|propose|options?|shall I|should I|want me to|I['’]d|(?:I|we) (?:could|can)")
_COMPLYING = _cues(
    r"^(?:done|ok|okay|understood|got it|will do|right|set|kept|made|\w+ed)|now",
    r"I(?:['’]ve| have|['’]ll| will) \w+|I (?:\w+ed|set|made|put)",
)
_PLANNING = _cues(r"I['’](?:ll|d|m going)|I will|let me|let['’]s|my apologies|I apologi[sz]e")


@dataclass(frozen=True)
class Line:
    text: str
    speaker: str = ""
    """`user` or `agent`, in a conversation."""
    turn: int = 0
    credit: float = 1
    """How likely it is to be what was settled, from who said it, when and how."""
    settles: bool = False
    """Its turn decided something, whatever its words: see `_settles`."""

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms_of(self.text))

    @cached_property
    def asks(self) -> bool:
        return self.text.rstrip("\"'”’)*").endswith(("?", "？"))

    @cached_property
    def rules(self) -> bool:
        """Whether it reads as a rule or a reason."""
        return not self.asks and bool(_RULE.search(self.text))

    @cached_property
    def lays_down(self) -> bool:
        """Whether the person says in it how things are to be."""
        is_firm = _LAYING_DOWN.search(self.text) or _OBJECTING.match(self.text) or self.amends
        return self.speaker == "user" and not self.asks and bool(is_firm)

    @cached_property
    def amends(self) -> bool:
        """An agent says `no longer` of any bug that it has fixed."""
        is_change = _SUPERSEDING.search(self.text) or (self.speaker != "agent" and _AMENDING.search(self.text))
        return not self.asks and bool(is_change or (self.settles and _REPLACING.search(self.text)))


@dataclass(frozen=True)
class PastText:
    source: Source
    id: str
    when: datetime
    detail: str
    """Whose conversation it is, or what kind of memory."""
    lines: Sequence[Line]
    matched: Sequence[str] = ()
    """The terms, in order, of the part that was found."""
    tie: float = 0
    """From 0 to 1: how surely it is about a definition or a file that was named."""
    is_talk: bool = False
    """Much of it is beside the point. Anything else is quoted whole if it fits."""
    depth: int = 0
    """A commit's place in the history, which orders those of one second."""

    @property
    def moment(self) -> tuple[datetime, int]:
        return self.when, -self.depth

    @property
    def size(self) -> int:
        return sum(cost(line.text) + 1 for line in self.lines)

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset().union(*(line.terms for line in self.lines))

    @cached_property
    def is_firm(self) -> bool:
        """Whether a person has laid something down in it, or given a reason."""
        if self.source == "session":
            return self.amends or any(line.lays_down or line.settles for line in self.lines)
        # What a commit's body says in prose is a reason. A list only goes through the diff.
        is_reasoned = any(line.text.endswith(".") and not _LISTED.match(line.text) for line in self.lines[1:])
        return self.source == "memory" or self.amends or is_reasoned or any(line.rules for line in self.lines)

    @cached_property
    def amends(self) -> bool:
        return any(line.amends for line in self.lines)

    @cached_property
    def changing(self) -> frozenset[str]:
        """The terms of what is said where it amends something."""
        turns = [*dict.fromkeys(line.turn for line in self.lines)]
        places = {turns.index(line.turn) for line in self.lines if line.amends}
        near = {turn for place in places for turn in turns[max(place - 1, 0) : place + 4]}
        return frozenset().union(*(line.terms for line in self.lines if line.turn in near))

    @cached_property
    def mentions(self) -> Counter[str]:
        """In how many turns each term comes up. What the two sides keep returning to is the point."""
        return Counter(term for _, term in {(line.turn, term) for line in self.lines for term in line.terms})

    @cached_property
    def subject(self) -> tuple[str, ...]:
        """The terms that it turns on, without those in which any decision is put."""
        ruling = {term for line in self.lines if line.rules or line.lays_down or line.settles for term in line.terms}
        held = {term for term in self.terms if term in ruling or self.mentions[term] > 1}
        rare = {term for term in held if worth(term) == 1} - set(terms_of(_OF_DECIDING))
        return tuple(sorted(rare, key=lambda term: (-self.mentions[term] - (term in ruling), term))[:_SUBJECT_TERMS])


@dataclass(frozen=True)
class Evidence:
    source: Source
    id: str
    when: datetime
    detail: str
    text: str
    turns: Sequence[int] = field(default=())
    is_amended: bool = False


def sentences(text: str) -> Iterator[str]:
    """Word for word, without fenced code and quotations. A very long one is parted at its semicolons."""
    for block in _BLOCK_END.split(_QUOTED.sub("", _FENCED.sub("", text[: 4 * LONGEST_TURN]))[:LONGEST_TURN]):
        for sentence in split_sentences(" ".join(block.split())):
            part = ""
            for clause in re.split(r"(?<=;) ", sentence):
                if part and len(part) + len(clause) > _LONGEST_SENTENCE:
                    yield part
                    part = ""
                part = f"{part} {clause}".lstrip()
            if re.search(r"\w", part):
                yield clip(part, 2 * _LONGEST_SENTENCE)


def written_lines(text: str) -> list[Line]:
    """Of a commit or a memory, in which each sentence counts as a turn."""
    return [Line(sentence, turn=number) for number, sentence in enumerate(sentences(text))]


def spoken_lines(turns: Sequence[Turn]) -> list[Line]:
    """The person outranks the agent, the end outranks the start, and what was turned down is worth little."""
    lines = []
    for place, turn in enumerate(turns):
        said = list(sentences(turn.text))
        credit = 0.6 + 0.6 * (place + 1) / len(turns)
        if turn.role == "user":
            credit *= 1.5 if place else 1
            said = [" ".join(said)] if said and len(turn.text) <= _SHORT_TURN else said
        else:
            answer = next((later.text for later in turns[place:] if later.role == "user"), "")
            is_last = place + 1 == len(turns) or turns[place + 1].role == "user"
            credit *= 0.3 if _OBJECTING.match(answer) else 1.4 if is_last and _AGREEING.match(answer) else 1
        if said and (_SUMMING_UP.search(said[0]) or Line(said[0], turn.role).amends):
            credit *= 3 if _SUMMING_UP.search(said[0].partition(": ")[0][:_LABEL]) and ": " in said[0] else 1.5
        settles = _settles(turns, place)
        for text in said:
            is_plan = turn.role != "user" and not settles and _PLANNING.search(text)
            lines.append(Line(text, turn.role, turn.number, credit * (0.5 if is_plan else 1), settles))
    kept = set(sorted(lines, key=lambda line: -line.credit)[:_MOST_LINES])
    return [line for line in dict.fromkeys(lines) if line in kept]


def _settles(turns: Sequence[Turn], place: int) -> bool:
    """A proposal that the person accepted, or a reply of theirs with something new in it that the agent then obeyed."""
    turn = turns[place]
    if place + 1 == len(turns) or (following := turns[place + 1]).role == turn.role:
        return False
    if turn.role != "user":
        is_accepted = _AGREEING.match(following.text) and len(following.text) <= _SHORT_ANSWER
        return bool(is_accepted and "?" not in following.text and _PROPOSING.search(turn.text[-LONGEST_TURN:]))
    if not place or turns[place - 1].role == "user" or "?" in turn.text or len(turn.text) > _LONGEST_SENTENCE:
        return False
    new = set(terms_of(turn.text)).difference(terms_of(turns[place - 1].text[:LONGEST_TURN]))
    return any(worth(term) == 1 for term in new) and bool(_COMPLYING.search(next(sentences(following.text), "")))


def excerpts(passages: Sequence[PastText], weights: Weights, budget: int, longest: int) -> list[Evidence]:
    """Latest first. What a later passage has said is not said again, and what it has amended is left out."""
    ordered = sorted(passages, key=lambda passage: passage.moment, reverse=True)
    needs = [min(passage.size, longest) for passage in ordered]
    found: list[Evidence] = []
    shown: list[Line] = []
    for place, passage in enumerate(ordered):
        amending = [later for later in ordered[:place] if _is_amended(passage, later)]
        # Each earlier one is sure of a small share, and gets what the later ones leave.
        reserved = sum(min(need, budget // (len(ordered) - place + 1)) for need in needs[place + 1 :])
        chosen = _chosen(passage, _unamended(passage, amending), weights, shown, min(budget - reserved, longest))
        if chosen:
            text = _joined(passage, chosen)
            turns = sorted({line.turn for line in chosen if line.speaker})
            found.append(
                Evidence(passage.source, passage.id, passage.when, passage.detail, text, turns, bool(amending))
            )
            shown += chosen
            budget -= cost(text)
    return found


def _mass(terms: frozenset[str]) -> float:
    return sum(map(worth, terms))


def _is_amended(earlier: PastText, later: PastText) -> bool:
    shared = len(later.changing.intersection(earlier.subject))
    return shared >= max(0.3 * len(earlier.subject), 2)


def _unamended(passage: PastText, amending: Sequence[PastText]) -> Sequence[Line]:
    """The rules of those turns, or sentences of a commit, whose matter the amendments don't touch."""
    if not amending or passage.source == "memory":  # a memory is retired by superseding it, which can be undone
        return passage.lines
    later = frozenset().union(*(each.changing for each in amending))
    touched = {line.turn for line in passage.lines if _mass(line.terms & later) >= max(0.4 * _mass(line.terms), 1)}
    subject = passage.lines[: passage.source == "commit"]
    return [line for line in passage.lines if line in subject or (line.turn not in touched and line.rules)]


def _on_topic(passage: PastText, weights: Weights) -> dict[int, float]:
    """From 0 to 1, by turn. An answer need not repeat the words of its question."""
    held: dict[int, set[str]] = {}
    for line in passage.lines:
        held.setdefault(line.turn, set()).update(line.terms.intersection(weights))
    own = [sum(weights[term] for term in terms) for terms in held.values()]
    enough = min(max(own, default=0), _ON_TOPIC) or 1
    near = [max(mass, 0.6 * max(own[max(place - 1, 0) : place + 2])) for place, mass in enumerate(own)]
    return {turn: min(mass / enough, 1) for turn, mass in zip(held, near, strict=True)}


def _is_contradicted(line: Line, shown: Sequence[Line]) -> bool:
    relations = (
        relate(later.text, line.text) for later in shown if 2 * len(later.terms & line.terms) > len(line.terms)
    )
    return any(relation and relation.is_conflict for relation in relations)


def _salience(passage: PastText, weights: Weights) -> dict[str, float]:
    """A number is often the very rule. The asker knows their own words, and an agent has many of its own."""
    typed = {term for line in passage.lines if line.speaker != "agent" for term in line.terms}
    return {
        term: (1 if term.isdigit() else worth(term))
        * log1p(turns)
        * (0.6 if term in weights or term not in typed else 1)
        for term, turns in passage.mentions.items()
    }


def _chosen(passage: PastText, lines: Sequence[Line], weights: Weights, shown: Sequence[Line], room: int) -> list[Line]:
    """Greedily, by what each adds for its length."""
    said = set().union(*(line.terms for line in shown))
    if not passage.is_talk and sum(cost(line.text) + 1 for line in lines) <= room:
        is_kept = passage.source == "memory"
        return [line for line in lines if is_kept or line is lines[0] or not _is_contradicted(line, shown)]
    salience = _salience(passage, weights)
    on_topic = _on_topic(passage, weights)
    promise = {
        line: line.credit
        * (0.2 if line.asks else 2.5 if line.lays_down else 1.5 if line.rules or line.settles else 1)
        * (0.2 + 0.8 * on_topic[line.turn])
        / (cost(line.text) + 60) ** 0.6
        for line in lines
    }

    def gain(line: Line) -> float:
        return float(promise[line] * sum(salience[term] * (COMMON if term in said else 1) for term in line.terms))

    chosen: set[Line] = set()
    least = _WORTH_ADDING * max(
        (promise[line] * sum(map(salience.__getitem__, line.terms)) for line in lines), default=0
    )
    if lines and not passage.is_talk:  # the first sentence says what the others are about
        if cost(lines[0].text) > room:
            return [replace(lines[0], text=clip(lines[0].text, room))] if room > _LABEL else []
        chosen, said, room = {lines[0]}, said | lines[0].terms, room - cost(lines[0].text)
        del promise[lines[0]]
    while fitting := [line for line in promise if cost(line.text) + 14 <= room]:
        added = gain(best := max(fitting, key=gain))
        if added < least / 3:
            break
        promise = {line: each for line, each in promise.items() if line.text != best.text}
        # The person's own wording of a rule is worth having, even where the agent has restated it.
        if (added >= least or best.lays_down) and not _is_contradicted(best, shown):
            chosen.add(best)
            said |= best.terms
            room -= cost(best.text) + 14
    # The person may have thought better of it within the one conversation.
    typed = [line for line in chosen if line.speaker == "user"]
    overruled = {line for line in chosen if _is_contradicted(line, [each for each in typed if each.turn > line.turn])}
    return [line for line in lines if line in chosen - overruled]


def _joined(passage: PastText, chosen: Sequence[Line]) -> str:
    """A line for each turn, with … wherever sentences are left out between two."""
    places = {line: place for place, line in enumerate(passage.lines)}
    text, last = "", None
    for line in chosen:
        if last is None or (line.speaker and line.turn != last.turn):
            text += "\n" * bool(text) + (f"#{line.turn} {line.speaker}: " if line.speaker else "")
        else:
            text += " " if places[line] == places[last] + 1 else " … "
        text, last = text + line.text, line
    return text
