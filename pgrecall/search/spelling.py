"""The exact spelling ranks first. An index can't see to that: it finds `resume` and `résumé` under one term."""

from collections import defaultdict
from collections.abc import Sequence

from pgrecall.search.terms import STOP_WORDS, pieces, plain, stem, words


def respelled(query: str, texts: Sequence[str]) -> bool:
    """Whether any of the texts has a word of the query only with other accents."""
    return any(others for _, others in _matches(query, texts))


def exact_spelling_first(query: str, texts: Sequence[str]) -> list[int]:
    """A new order for ranked texts. Only those that hold the same words of the query change places."""
    matches, order = _matches(query, texts), list(range(len(texts)))
    rivals = defaultdict(list)
    for place, (held, _) in enumerate(matches):
        rivals[held].append(place)
    for places in rivals.values():
        for place, taker in zip(places, sorted(places, key=lambda place: matches[place][1]), strict=True):
            order[place] = taker
    return order


def _matches(query: str, texts: Sequence[str]) -> list[tuple[frozenset[str], int]]:
    """For each text, the query's terms that it holds, and how many of them it spells otherwise."""
    if all(text.isascii() or plain(text.casefold()) == text.casefold() for text in (query, *texts)):
        return []
    asked = _spellings(query)
    terms, found = {term for term, _ in asked}, []
    for spellings in map(_spellings, texts):
        held = frozenset(terms.intersection(term for term, _ in spellings))
        found.append((held, len(held - {term for term, _ in asked & spellings})))
    return found


def _spellings(text: str) -> set[tuple[str, str]]:
    """Each piece's term without its accents, and with them."""
    found = {piece for word in set(words(text)) for piece in pieces(word)} - STOP_WORDS
    return {(stem(plain(piece)), stem(piece)) for piece in found}
