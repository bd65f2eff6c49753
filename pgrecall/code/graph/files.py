"""A checkout's facts in memory. They stay packed until a question needs them, and unpacked ones are let go again."""

import posixpath
import re
from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import zstandard

from pgrecall.code.graph.facts import Facts, Packed, name_id, unpack
from pgrecall.code.graph.rules import rules_for
from pgrecall.code.languages import DATA_LANGUAGES, category_of

UNPACKED_BYTES = 6_000_000
"""Of JSON, which takes about ten times that as objects."""
_MANIFEST = re.compile(
    r"(?:^|/)(?:package\.json|go\.mod|Cargo\.toml|(?:[tj]s|typescript)-?config[^/]*(?:/[^/]*)?\.json)$"
)
_NOTHING = Facts()


def has_facts(path: str, language: str) -> bool:
    return (category_of(language) != "docs" and language not in DATA_LANGUAGES) or bool(_MANIFEST.search(path))


class _NameIndex:
    def __init__(self, ids_of_each: Sequence[bytes]) -> None:
        self.ids = np.frombuffer(b"".join(ids_of_each), "<u4")
        self._ends = np.cumsum([len(ids) // 4 for ids in ids_of_each])

    def files(self, positions: "np.typing.NDArray[np.intp]") -> list[int]:
        found: list[int] = self._ends.searchsorted(positions, "right").tolist()
        return found


class Files:
    """Numbered as in the snapshot. None stands for a file that has no facts, or none yet."""

    def __init__(
        self, paths: Sequence[str], languages: Sequence[str], packed: Sequence[Packed | None], earlier: "Files | None"
    ) -> None:
        self.paths, self.packed = paths, packed
        rules = {language: rules_for(language) for language in set(languages)}
        self.rules = [rules[language] for language in languages]
        # Keyed by the packed bytes, so that it serves the next version of the checkout too.
        self._unpacked: OrderedDict[bytes, Facts] = OrderedDict(earlier._unpacked) if earlier else OrderedDict()
        self._size = sum(map(zstandard.frame_content_size, self._unpacked))

    def facts(self, file: int) -> Facts:
        if (packed := self.packed[file]) is None:
            return _NOTHING
        if (facts := self._unpacked.get(packed.data)) is not None:
            self._unpacked.move_to_end(packed.data)
            return facts
        facts = self._unpacked[packed.data] = unpack(packed.data)
        self._size += zstandard.frame_content_size(packed.data)
        while self._size > UNPACKED_BYTES and len(self._unpacked) > 1:
            self._size -= zstandard.frame_content_size(self._unpacked.popitem(last=False)[0])
        return facts

    def using(self, name: str) -> list[int]:
        """The files that may use a name: now and then one has only another name of the same id."""
        return self._used.files(np.flatnonzero(self._used.ids == name_id(name)))

    def declaring(self, key: str) -> list[int]:
        """Likewise, for a member's name or one of the keys in `facts`."""
        index, order, ids = self._declared
        wanted = np.uint32(name_id(key))
        return index.files(order[ids.searchsorted(wanted) : ids.searchsorted(wanted, "right")])

    @cached_property
    def _used(self) -> _NameIndex:
        return _NameIndex([packed.used if packed else b"" for packed in self.packed])

    @cached_property
    def _declared(self) -> tuple[_NameIndex, "np.typing.NDArray[np.intp]", "np.typing.NDArray[np.uint32]"]:
        index = _NameIndex([packed.declared if packed else b"" for packed in self.packed])
        order = np.argsort(index.ids, kind="stable")
        return index, order, index.ids[order]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {path: file for file, path in enumerate(self.paths)}

    def folder(self, file: int) -> str:
        return posixpath.dirname(self.paths[file])
