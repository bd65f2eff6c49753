"""The short cuts that make matching quick change no answer."""

import random

import pytest
import re2

from pgrecall.code.exact.patterns import FileText, Pattern
from pgrecall.errors import InputError

PARTS = [
    *("ab", "ba", "Ab", "a", "b", "é", "É", " ", "|", "(", ")", "(?:", "(?i)", "(?i:", "?", "*", "+", "{0,2}", "{2}"),
    *("{", "]", "[ab]", "[^a]", "[](|]", "[[:upper:]]", ".", "^", "$", r"\.", r"\(", r"\|", r"\s", r"\b", r"\A", r"\z"),
    *(r"\x61", r"\141", r"\pL", r"\p{Ll}", r"\Qa|\E", r"\Q\E", r"\Qb("),
]


def test_a_pattern_finds_what_the_engine_finds_in_each_line_alone():
    dice, valid = random.Random(1), 0
    for _ in range(2_000):
        given = "".join(dice.choices(PARTS, [8] * 5 + [1] * (len(PARTS) - 5), k=dice.randint(1, 5)))
        options = re2.Options()
        options.literal, options.case_sensitive, options.log_errors = dice.random() < 0.2, dice.random() < 0.7, False
        try:
            engine = re2.compile(given, options)
        except re2.error:
            with pytest.raises(InputError, match="Not a valid regular expression"):
                Pattern(given, True, not options.case_sensitive)
            continue
        pattern, valid = Pattern(given, not options.literal, not options.case_sensitive), valid + 1
        for _ in range(4):
            lines = ["".join(dice.choices("aaabbbABéÉ .(|", k=dice.randint(0, 7))) for _ in range(3)]
            found = [(number, line, at.start()) for number, line in enumerate(lines, 1) if (at := engine.search(line))]
            text = "\n".join(lines).encode()
            assert (list(pattern.lines(text)), pattern.count(text)) == (found, len(found)), (given, lines)
            assert pattern.may_match(FileText(text)) or not found, (given, lines)
    assert valid > 1_300
