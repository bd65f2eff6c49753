"""Counting terms with arrays gives what counting them one by one does."""

import random
from collections import Counter

import pytest

from pgrecall.search.terms import term_id, word_terms, words
from pgrecall.sessions.keywords import FIELD, Vocabulary, is_indexed

PIECES = [
    *"aab_ Z9.\n",
    "the ",
    "é",
    "ﬁ",
    "→",
    "中文",
    "e\u0301",
    "🎉",
    "दिन",
    "ระบบ",
    "userAgent",
    "abcdefgh",
    "x" * 31,
]


@pytest.mark.parametrize("count", [0, 1, 600])
def test_every_term_of_every_text_is_counted(count):
    dice, vocabulary = random.Random(count), Vocabulary()
    for longest in (0, 6, 30):
        texts = ["".join(dice.choices(PIECES, k=dice.randint(0, longest))) for _ in range(count)]
        found = vocabulary.count(texts)
        said = [(number, word) for number, text in enumerate(texts) for word in words(text) if is_indexed(word)]
        expected = Counter((term_id(FIELD, term), number) for number, word in said for term in word_terms(word))
        pairs = zip(found.terms.tolist(), found.entries["document"].tolist(), strict=True)
        assert dict(zip(pairs, found.entries["value"].tolist(), strict=True)) == expected
        assert found.lengths.tolist() == [len(words(text)) for text in texts]
