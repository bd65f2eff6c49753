"""Whether one statement says the opposite of another."""

from pgrecall.search.terms import stem
from pgrecall.statements.differences import COPULAS, PLACING
from pgrecall.statements.words import Statement, overlap, stem_set, word_set

_EXCEPTIONS = word_set("unless until except")
_ORDERING = word_set("before after over")
_USING = stem_set("use run call install invoke")
_BANNING = stem_set("banned forbidden prohibited")
_NO_LIMIT = stem_set("must should allowed again anywhere project repo repository codebase")
"""In a ban, they don't narrow it."""
_MEANS = word_set("with via through using by under")


def denies(denial: Statement, claim: Statement) -> bool:
    if not (denial.negations or denial.content & _BANNING) or _is_qualified(denial, claim):
        return False
    if denial.content == claim.content and denial.negations % 2 and not claim.negations:
        return True
    if _bans_what_is_used(denial, claim):
        return True
    if not (denied := denial.content - denial.affirmed):
        return False
    # "Use pnpm, not npm" denies "Use npm", but "Don't mock in e2e tests" says nothing of "Mock in unit tests".
    shared = len(denial.content & claim.content)
    is_close = shared >= 0.8 * min(len(denial.content), len(claim.content)) and shared >= 0.3 * len(claim.content)
    return is_close and denied <= claim.affirmed


def denies_in_other_words(denial: Statement, claim: Statement) -> bool:
    denied = denial.content - denial.affirmed
    if denial.negations != 1 or claim.negations or not denied:
        return False
    if _is_qualified(denial, claim) or "only" in claim.keys:
        return False
    return len(denied & claim.affirmed) >= 0.65 * len(denied) and overlap(denial, claim) >= 0.4


def _is_qualified(denial: Statement, claim: Statement) -> bool:
    """By an exception, an order ("never deploy before testing"), or because the claim gives the same up."""
    ours, theirs = ([word.text for word in statement.words] for statement in (denial, claim))
    if _EXCEPTIONS.intersection(ours) - set(theirs):
        return True
    if "instead" in theirs and (denial.content - denial.affirmed).intersection(claim.keys[theirs.index("instead") :]):
        return True
    for link in _ORDERING.intersection(ours, theirs):
        (first, second), (other_first, other_second) = (
            (s.content.intersection(s.keys[: texts.index(link)]), s.content.intersection(s.keys[texts.index(link) :]))
            for s, texts in ((denial, ours), (claim, theirs))
        )
        if first & other_second and second & other_first and not first & other_first - _USING:
            return True
    return False


def _bans_what_is_used(denial: Statement, claim: Statement) -> bool:
    """ "Don't use tox" is about everything that is done with tox, however few words the two share."""
    is_banned = denial.keys[-1:] == [stem("allowed")] if denial.negations else bool(denial.content & _BANNING)
    named = [word for word in denial.words if word.is_content and word.key not in _USING | _BANNING | _NO_LIMIT]
    if not (named and (is_banned or (denial.negations == 1 and named[-1].is_negated | _is_passive_ban(denial)))):
        return False
    is_bare = denial.words[0] is named[0] and all(word.is_negated for word in named)  # "Avoid tox"
    if not (is_banned or is_bare or denial.content & _USING) or any(word.key not in claim.affirmed for word in named):
        return False
    banned = {word.key for word in named if word.is_negated} or {word.key for word in named}
    return any(_is_means(claim, place) for place, key in enumerate(claim.keys) if key in banned)


def _is_passive_ban(denial: Statement) -> bool:
    """ "Tox must not be used"."""
    return denial.words[-1].is_negated and denial.words[-1].key in _USING


def _is_means(claim: Statement, place: int) -> bool:
    """As tox is in "test with tox", "CI runs tox" and "tox runs the tests", but not in "tests with tox are slow"."""
    before, after = claim.words[:place], claim.words[place + 1 : place + 3]
    if not before:
        return any(word.key in _USING and not word.is_negated for word in after)
    if after and after[0].text in COPULAS:
        return False
    is_placed = before[-1].text in ("in", "on", "to") and any(word.key in PLACING for word in before[:-1])
    return is_placed or before[-1].text in _MEANS or before[-1].key in _USING
