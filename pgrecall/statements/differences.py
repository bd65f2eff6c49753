"""Whether two statements give one thing two values.

Most verbs take many objects at once: a service uses Redis and uses Stripe. So a difference counts only where the two
values exclude each other, or where the sentence has room for just one.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile

from pgrecall.search.terms import stem
from pgrecall.statements.words import Statement, Word, stem_set, word_set

COPULAS = word_set("is are am was were be been : = 是 为")
PLACING = stem_set("run live host store keep kept go deploy serve send sent listen bind point locate")
_SETTING = PLACING | stem_set("default set pin write written build built own manage handle come")
"""With a preposition, each takes one value: "runs on", "is built with"."""
_CHOOSING = stem_set("use prefer 用")
_OWNING = stem_set("own lead maintain")
_SEEMING = stem_set("feel look seem sound")
_LISTING = stem_set("support include depend test accept")
_VERBS = _SETTING | _CHOOSING | stem_set("has have had can could must should will would need want take get make")
_PREPOSITIONS = word_set("in on at to by with from via under")
_CONDITIONS = word_set("for when if during given")
_LINKS = _PREPOSITIONS | _CONDITIONS
_ROLES = word_set("as in 成 为"), word_set("with via through by")
_PURPOSES = word_set("for as to")
_MANY_SIDED = stem_set(
    """project repo repository codebase app application api backend frontend service server client worker site system
    team user ci test script module package library tool cli stack"""
)
"""Subjects that use many things. "Error tracking" uses one."""
_NUMBERED = stem_set("bug issue ticket pr step phase migration error note item rule task adr rfc")
_FREQUENCIES = word_set("hourly daily nightly weekly biweekly monthly quarterly yearly")
_INCIDENTAL = _VERBS | stem_set(
    """about around roughly approximately currently every version called named
    ms millisecond sec second min minute hour day week month year byte kb mb gb tb percent"""
)
_UNITS = word_set("ms s seconds minutes hours days kb mb gb tb percent")
_BOUNDS = stem_set("minimum maximum default")
_LIMITS = stem_set("max maximum limit cap")
NUMBER = re.compile(r"v?\d|[<>]|(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|twenty)$")
_VERSION = re.compile(r"v?\d+(?:\.(?:\d+|x))+")
_BEFORE_A_VERSION = word_set(": = == version pinned locked fixed is to at")
_NOT_THE_VERSION_IN_USE = word_set(
    """support supports since from until before after was were added will plan upgrade if
    newer older later least minimum >= <= < >"""
)
_LONG = 4
"""Shared content words."""
_SPOT = 3
"""The most words in one changed spot."""
_EXCLUSIVE = """
    enabled disabled | allowed forbidden/banned | required/mandatory optional | public private | include exclude
    sync/synchronous async/asynchronous | manual/manually automatic/automatically | before after | true false
    uppercase lowercase | ascending descending | terse/brief/concise/short verbose/detailed/long | tabs spaces
    single double | relative absolute | rebase squash | camelcase snake_case pascalcase | rest graphql grpc soap
    monday tuesday wednesday thursday friday saturday sunday | hourly daily weekly monthly
    npm yarn pnpm bun | pip poetry uv pipenv conda pdm | pytest unittest | jest vitest mocha jasmine
    postgres/postgresql mysql mariadb sqlite mongodb dynamodb oracle
"""
"""Words that exclude each other: what uses npm may use Redis, but not yarn. A slash joins words that mean the same."""
_COEXISTING = """
    dark light | monorepo polyrepo | main master trunk | http https | tcp udp | json yaml toml xml protobuf
    python go/golang rust java kotlin scala ruby php elixir javascript typescript | node/node.js deno | maven gradle
    cypress playwright selenium | black ruff flake8 pylint yapf | eslint biome | mypy pyright
    redis memcached valkey
    kafka rabbitmq sqs nats | celery rq dramatiq | elasticsearch opensearch solr meilisearch algolia
    react vue angular svelte | redux zustand mobx | webpack vite rollup parcel esbuild | tailwind bootstrap
    django flask fastapi rails express fastify | prisma drizzle typeorm sequelize | nginx apache caddy traefik haproxy
    aws gcp azure heroku vercel netlify hetzner | terraform pulumi cloudformation | docker podman
    jenkins circleci travis buildkite | github gitlab bitbucket | jira linear trello asana | sentry rollbar bugsnag
    stripe paypal adyen braintree | sendgrid mailgun postmark ses | auth0 okta keycloak cognito
    bcrypt argon2 scrypt pbkdf2 | bash zsh fish | vim neovim emacs vscode
"""
"""One project often has several of a group, so only two sentences of one pattern set them against each other."""
_PLACES = {
    stem(word): (group, choice)
    for group in (_EXCLUSIVE + _COEXISTING).replace("\n", "|").split("|")
    for choice in group.split()
    for word in choice.split("/")
}
_EXCLUSIVE_WORDS = frozenset(map(stem, re.findall(r"\w+", _EXCLUSIVE)))
_OPPOSITE_PREFIXES = ("un", "in", "im", "ir", "il", "dis", "non", "a", "ab")


def gives_another_value(newer: Statement, older: Statement) -> bool:
    if newer.negations != older.negations or newer.keys == older.keys:
        return False
    if newer.content == older.content:
        return _swaps_two_words(newer, older) or newer.values != older.values
    spot = _Spot.between(newer, older)
    return _has_rival_values(newer, older) or spot.holds_one_value() or _is_corrected_copy(newer, older, spot)


def gives_another_version(one: Statement, other: Statement) -> bool:
    """ "Jinja2: 3.1.4" says which one is in use, as does "pinned to Jinja2 2.11". "Jinja2 3.0 dropped that" doesn't."""
    ours, theirs = _versions(one), _versions(other)
    if not any(len(s.content) <= 3 * len(found) and found for s, found in ((one, ours), (other, theirs))):
        return False
    pairs = ((f"{ours[name]}.", f"{theirs[name]}.") for name in ours.keys() & theirs.keys())
    return any(not (a.startswith(b) or b.startswith(a)) for a, b in pairs)


@lru_cache(maxsize=4_096)
def _versions(statement: Statement) -> Mapping[str, str]:
    if statement.negations or not _NOT_THE_VERSION_IN_USE.isdisjoint(word.text for word in statement.words):
        return {}
    words = [word for word in statement.words if word.text not in _BEFORE_A_VERSION]
    found = [
        (name.key, version.text.removeprefix("v").removesuffix(".x"))
        for place, (name, version) in enumerate(pairwise(words))
        if name.is_content
        and _VERSION.fullmatch(version.text)
        and not version.is_denied
        and not (words[place + 2 :] and words[place + 2].is_content and (place == 0 or words[place + 2].text in _UNITS))
    ]
    return dict(found) if len(dict(found)) == len(found) else {}


def is_quantity(word: Word) -> bool:
    return word.text in _FREQUENCIES or (word.is_value and bool(word.text.isalpha() or NUMBER.match(word.text)))


def _has_rival_values(newer: Statement, older: Statement) -> bool:
    """In whatever order, they say the same but for numbers, for words that exclude each other, or for one name."""
    shared = newer.content & older.content
    if not (shared and (ours := _own_words(newer, older)) and (theirs := _own_words(older, newer))):
        return False
    if len(shared) > 1 and len(asides := [word for word in ours + theirs if not is_quantity(word)]) == 1:
        ours, theirs = (_without_aside(own, asides[0], s) for own, s in ((ours, newer), (theirs, older)))
    are_rival_words = all(are_rivals(new.key, old.key) for new in ours for old in theirs)
    is_one_name = len(shared) > 1 and _are_in_one_role((newer, ours), (older, theirs))
    if not (all(map(is_quantity, ours + theirs)) or are_rival_words or is_one_name):
        return False
    places = [(statement.words, statement.words.index(own[0])) for statement, own in ((newer, ours), (older, theirs))]
    if all(_is_subject(words[:place], words[place + 1 :]) for words, place in places):
        return False
    return bool(shared & _BOUNDS) or not any(_is_one_of_several(words[:place], words[place]) for words, place in places)


def _without_aside(own: list[Word], aside: Word, statement: Statement) -> list[Word]:
    """One more word changes nothing, unless it picks out another thing, as in "the debug port"."""
    if aside not in own or len(own) < 2 or aside.is_name:
        return own
    following = statement.words[statement.words.index(aside) + 1 :][:1]
    picks_out = any(word.is_content and not (is_quantity(word) or _is_verb(word)) for word in following)
    return own if picks_out or aside is statement.words[0] else [word for word in own if word is not aside]


def _are_in_one_role(*sides: tuple[Statement, list[Word]]) -> bool:
    """ "As JSON" and "in logfmt" both give the form, and "by Omar" does what "Alice reviews" does."""
    if any(len(own) > 2 for _, own in sides):
        return False
    places = [(statement.words, statement.words.index(own[0]), own) for statement, own in sides]
    if any(words[place : place + len(own)] != tuple(own) for words, place, own in places):
        return False
    if all(any(map(_is_verb, words[place + len(own) :][:1])) for words, place, own in places):  # part of the subject
        return False
    links = {words[place - 1].text if place else "by" for words, place, _ in places}
    values = [value for _, own in sides for value in own]
    is_named = any(value.is_name for value in values) or all("default" in statement.content for statement, _ in sides)
    is_one_role = any(links <= role for role in _ROLES)
    return is_named and is_one_role and not any(map(is_quantity, values)) and any(place for _, place, _ in places)


def _own_words(statement: Statement, other: Statement) -> list[Word]:
    shared = other.content | (_LIMITS if other.content & _LIMITS else frozenset())
    quantities = {word.text for word, is_amount in _possible_values(other) if is_amount}
    return [
        word
        for word, is_amount in _possible_values(statement)
        if (word.text not in quantities if is_amount else word.key not in shared)
    ]


@lru_cache(maxsize=4_096)
def _possible_values(statement: Statement) -> Sequence[tuple[Word, bool]]:
    """Each with whether it is a quantity."""
    words = ((word, is_quantity(word)) for word in statement.words)
    return [
        (w, is_amount)
        for w, is_amount in words
        if is_amount or (w.is_content and (w.is_name or w.key not in _INCIDENTAL))
    ]


def _is_subject(before: Sequence[Word], after: Sequence[Word]) -> bool:
    """ "Python 3.9 is slow" and "Python 3.12 is slow" are about two things."""
    is_sole = _names_sole_holder(after) or any(word.text == "required" for word in after[:2])
    has_verb_next = any(map(_is_verb, after[:2])) or (len(after) > 1 and _may_be_verb(after[0]))
    return has_verb_next and not is_sole and len(before) < 2 and not any(map(_is_verb, before))


def _is_one_of_several(before: Sequence[Word], value: Word) -> bool:
    if value.is_negated and not _follows_copula(before):
        return True  # prohibitions add up
    if not before:
        return False
    if is_quantity(value) and before[-1].key in _NUMBERED:
        return True
    is_condition = before[-1].text in _CONDITIONS and not is_quantity(value)
    return is_condition or is_listed(before)


def is_listed(before: Sequence[Word]) -> bool:
    """Whether what follows is one of many, as after "supports"."""
    return any(word.key in _LISTING for word in before[1:][-2:] if word.text != "tests")


@dataclass(frozen=True)
class _Spot:
    """The stretch in which two statements differ, and what they share on either side."""

    before: Sequence[Word]
    new: Sequence[Word]
    old: Sequence[Word]
    after: Sequence[Word]

    @classmethod
    def between(cls, newer: Statement, older: Statement) -> "_Spot":
        start = _shared_run(newer.words, older.words)
        new, old = newer.words[start:], older.words[start:]
        end = _shared_run(new[::-1], old[::-1])
        return cls(newer.words[:start], new[: len(new) - end], old[: len(old) - end], new[len(new) - end :])

    def holds_one_value(self) -> bool:
        if not (_is_one_value(self.new) and _is_one_value(self.old)):
            return False
        if not self.before:
            return _names_sole_holder(self.after)
        if _is_one_of_several(self.before, self.new[0]):
            return False
        if self.before[0].article in ("a", "an") and any(
            word.text.endswith("ing") for word in (*self.before[2:], self.new[0])
        ):
            return False  # what some one is doing
        if self.before[-1].key in _CHOOSING:
            return self._is_one_choice()
        return self._are_alike() and (_follows_copula(self.before) or self._is_one_place())

    def _is_one_choice(self) -> bool:
        """ "Use X for dates", or "Error tracking uses X"."""
        if self.after and self.after[0].text in _PURPOSES:
            return True
        subject = [word for word in self.before[:-1] if word.is_content]
        is_narrow = bool(subject) and subject[-1].key not in _MANY_SIDED and not subject[-1].is_name
        return is_narrow and not all(any(word.key in _PLACES for word in side) for side in (self.new, self.old))

    def _is_one_place(self) -> bool:
        """ "Is at X", "is stored in X", "run tests with X"."""
        *rest, last = self.before
        if not rest or last.text not in _PREPOSITIONS:
            return False
        is_passive = rest[-1].text.endswith("ed") and rest[-1].key not in _CHOOSING and last.text not in ("by", "on")
        return rest[-1].text in COPULAS or is_passive or any(word.key in _SETTING for word in rest[-2:])

    def _are_alike(self) -> bool:
        """ "Is signed" and "is HttpOnly" answer different questions."""
        sides = self.new, self.old
        if self.before[-1].text == ":" or all(side[0].article for side in sides):
            return True
        names = {any(word.is_name for word in side) for side in sides}
        return len(names) == 1 and not all(side[-1].text.endswith("ed") for side in sides)


def _is_one_value(words: Sequence[Word]) -> bool:
    return len(words) <= _SPOT and any(w.is_content for w in words) and not any(w.text in _LINKS for w in words)


def _is_corrected_copy(newer: Statement, older: Statement, spot: _Spot) -> bool:
    """Who corrects a long note keeps its subject, its verb and most of the rest. Two true notes are rarely so alike."""
    shared = newer.content & older.content
    own = newer.content - shared, older.content - shared
    if (
        not all(own)
        or len(shared) < _LONG
        or 2 * len(shared) < sum(map(len, own))
        or abs(len(own[0]) - len(own[1])) > _SPOT
    ):
        return False
    # A plural may pass for a verb, unless a sure one comes later.
    is_verb = (
        _is_verb if any(map(_is_verb, (*spot.new, *spot.after)[:4] + (*spot.old, *spot.after)[:4])) else _may_be_verb
    )
    if not any(_is_verb(word) or is_verb(word) for word in spot.before[1:]) or not (spot.new and spot.old):
        return False
    if _is_one_of_several(spot.before, spot.new[0]) or any(
        a.text in _CONDITIONS and b.is_content and b.key not in shared for a, b in pairwise(newer.words)
    ):
        return False
    meets_again = any(word.key in shared for word in (*spot.new, *spot.after))
    return meets_again or (len(shared) > _LONG and _is_one_value(spot.new) and _is_one_value(spot.old))


def _shared_run(one: Sequence[Word], other: Sequence[Word]) -> int:
    def is_shared(pair: tuple[Word, Word]) -> bool:
        return pair[0].key == pair[1].key or {pair[0].text, pair[1].text} <= COPULAS

    return len([*takewhile(is_shared, zip(one, other, strict=False))])


def _follows_copula(before: Sequence[Word]) -> bool:
    """With no preposition between. One word and a colon make a label, as in "TODO:"."""
    phrase = [*takewhile(lambda word: word.text not in _LINKS, reversed(before))][:4]
    is_label = len(before) > 1 and before[1].text == ":"
    return not is_label and any(word.text in COPULAS or word.key in _SEEMING for word in phrase)


def _names_sole_holder(after: Sequence[Word]) -> bool:
    """ "… owns billing", "… is the release manager", "… is used for caching"."""
    texts = [word.text for word in after[:3]]
    if len(texts) < 2:
        return False
    return after[0].key in _OWNING or (
        texts[0] in COPULAS and (after[1].article == "the" or texts[1:] == ["used", "for"])
    )


def _is_verb(word: Word) -> bool:
    return word.text in COPULAS or word.key in _VERBS


def _may_be_verb(word: Word) -> bool:
    return word.is_content and not word.is_name and word.text.endswith(("s", "ed"))


def _swaps_two_words(newer: Statement, older: Statement) -> bool:
    """As in "prefer tabs over spaces", but not "tabs and spaces"."""
    if len(newer.keys) != len(older.keys):
        return False
    places = [place for place, (new, old) in enumerate(zip(newer.keys, older.keys, strict=True)) if new != old]
    if len(places) != 2 or not all(newer.words[place].is_content for place in places):
        return False
    between = set(newer.keys[places[0] + 1 : places[1]])
    return bool(between) and not between & {"and", "or"}


def are_exclusive(one: str, other: str) -> bool:
    """Rivals of which one project would not use both."""
    return are_rivals(one, other) and not (one in _PLACES and other in _PLACES and one not in _EXCLUSIVE_WORDS)


def are_rivals(one: str, other: str) -> bool:
    """Of two stems."""
    if one in _PLACES and other in _PLACES:
        return _PLACES[one][0] == _PLACES[other][0] and _PLACES[one] != _PLACES[other]
    if one != other and _without_digits(one) == _without_digits(other):  # ES2019 and ES2022
        return True
    shorter, longer = (one, other) if len(one) <= len(other) else (other, one)
    return len(shorter) > 3 and longer.endswith(shorter) and longer.removesuffix(shorter) in _OPPOSITE_PREFIXES


@lru_cache(maxsize=8_192)
def _without_digits(key: str) -> str:
    return re.sub(r"\d+", "0", key)
