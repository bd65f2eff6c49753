"""A checkout's facts in memory. They stay packed until a question needs them, and unpacked ones are let go again."""

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pgrecall.code.graph.facts import FileFacts
from pgrecall.code.graph.packing import Facts, Packed, name_id, pack
from pgrecall.code.graph.rules import rules_for
from pgrecall.code.languages import DATA_LANGUAGES, category_of

UNPACKED_BYTES = 32 << 20
"""Besides the records that are decoded from them, which go when the resolver forgets what it has worked out."""
_MANIFEST = re.compile(
    r"(?:^|/)(?:package\.json|go\.mod|Cargo\.toml|(?:[tj]s|typescript)-?config[^/]*(?:/[^/]*)?\.json)$"
)
NO_FACTS = pack(FileFacts())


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

    def __init__(self, paths: Sequence[str], languages: Sequence[str], packed: Sequence[Packed | None]) -> None:
        self.paths, self.packed = paths, packed
        rules = {language: rules_for(language) for language in set(languages)}
        self.rules = [rules[language] for language in languages]
        self._unpacked: dict[int, Facts] = {}
        self._size = 0

    def facts(self, file: int) -> Facts:
        return self._unpacked.get(file) or self._unpack(file)

    def _unpack(self, file: int) -> Facts:
        if self._size > UNPACKED_BYTES:
            self.forget()
        facts = self._unpacked[file] = Facts((self.packed[file] or NO_FACTS).data)
        self._size += facts.size
        return facts

    def forget(self) -> None:
        self._unpacked, self._size = {}, 0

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
