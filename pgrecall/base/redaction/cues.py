"""Telling in one pass over a text which rules could find anything in it. Each of the others would be a pass too."""

from functools import cache
from typing import Any

import re2

_DECLARED: list["Cue"] = []


class Cue:
    """An RE2 expression that every text matches in which its rule finds something. Declare it as a constant."""

    def __init__(self, expression: str) -> None:
        self.expression = expression
        _DECLARED.append(self)


def cues_in(narrow: bytes) -> set[Cue]:
    return {_DECLARED[number] for number in _compiled().Match(narrow) or ()}


@cache
def _compiled() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    together = re2.Set.SearchSet(options)
    for cue in _DECLARED:
        together.Add(cue.expression)
    together.Compile()
    return together
