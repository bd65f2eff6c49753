"""What a checkout's paths say, and which file is meant by a mention or a path that someone gives."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from pgrecall.base.environment import real_path
from pgrecall.base.text import shorten, storable
from pgrecall.code.languages import category_of
from pgrecall.code.snapshot import Snapshot
from pgrecall.db.database import Database
from pgrecall.errors import NotFound, did_you_mean
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.terms import pieces, stem, whole_term, word_terms, words

_TEST_FOLDER = re.compile(
    r"(?i:_{0,2}(?:tests?|specs?|mocks|fixtures)_{0,2}|testing|testdata|e2e|test[_-].+|.+[._-]tests?)|.*[a-z0-9]Tests?"
)
_TEST_FILE = re.compile(
    r"(?i:tests?|conftest|test[_-].*|.*[._-](?:tests?|spec|unittest))|.*[a-z0-9](?:Tests?|Spec|Suite)"
)
_EXAMPLE_FOLDER = re.compile(
    r"(?:^|[._-])(?:examples?|samples?|demos?|bench|benches|benchmarks?|docs?|tutorials?|scripts|vendor|third_party"
    r"|extern|external|deprecated|legacy)(?:$|[._-])",
    re.IGNORECASE,
)
_CONFIG_AS_CODE = re.compile(
    r"[\w.-]+\.config\.[cm]?[jt]s|\.\w+rc\.[cm]?js|[\w.-]+\.(?:gemspec|podspec|gradle(?:\.kts)?|sbt)"
    r"|setup\.py|noxfile\.py|mix\.exs|Gemfile|Rakefile|Package\.swift|build\.zig|requirements[\w.-]*\.txt"
)
_MANIFEST = re.compile(
    r"(?:package|composer|deno)\.json|(?:pyproject|Cargo)\.toml|setup\.(?:py|cfg)|go\.mod|pom\.xml|mix\.exs"
    r"|Gemfile|Package\.swift|pubspec\.yaml|[\w.-]+\.(?:gemspec|cabal|csproj|sbt|gradle(?:\.kts)?)"
)
_NAMED_BY_FOLDER = frozenset({"__init__", "index", "mod", "init"})
_SEPARATOR = re.compile(r"[./\\]|::")


class Paths:
    def __init__(self, snapshot: Snapshot) -> None:
        self._paths = snapshot.paths
        folder_numbers: dict[str, int] = {}
        module_numbers: dict[str, int] = {}
        folder_of, module_of, kinds = [], [], []
        for path in snapshot.paths:
            folder, _, name = path.rpartition("/")
            module, kind = _read_name(name)
            if module in _NAMED_BY_FOLDER and folder:
                module = folder.rpartition("/")[2]
            kinds.append(kind)
            folder_of.append(folder_numbers.setdefault(folder, len(folder_numbers)))
            module_of.append(module_numbers.setdefault(module, len(module_numbers)))
        is_test_file, is_config_as_code, self.is_manifest = np.array(kinds, bool).reshape(-1, 3).T
        self.folders, self.modules = [*folder_numbers], [*module_numbers]
        """A file's module is its name without the extension, or its folder's name for an `index` or `__init__`."""
        self.folder_of, self.module_of = np.array(folder_of, np.intp), np.array(module_of, np.intp)

        in_folder = np.array([_folder_roles(folder) for folder in self.folders], bool).reshape(-1, 2)[self.folder_of]
        categories = np.array([category_of(language) for language in snapshot.languages], "U6")
        categories[is_config_as_code] = "config"
        self.roles: dict[str, NDArray[np.bool_]] = {
            "test": in_folder[:, 0] | is_test_file,
            "example": in_folder[:, 1],
            "docs": categories == "docs",
            "config": categories == "config",
        }
        self.is_aside: NDArray[np.bool_] = np.any([*self.roles.values()], axis=0)
        """True of every file but the project's own source."""

    @cached_property
    def module_terms(self) -> list[str]:
        return [_module_words(module)[0] for module in self.modules]

    @cached_property
    def modules_by_whole_term(self) -> dict[str, list[int]]:
        return _inverted([(term,) for term in self.module_terms])

    @cached_property
    def module_pieces(self) -> list[tuple[str, ...]]:
        return [_module_words(module)[1] for module in self.modules]

    @cached_property
    def module_lengths(self) -> NDArray[np.intp]:
        return np.array([max(len(found), 1) for found in self.module_pieces], np.intp)

    def pieces_containing(self, text: str) -> list[str]:
        return [piece for piece in self.modules_by_piece if text in piece]

    @cached_property
    def modules_by_piece(self) -> dict[str, list[int]]:
        return _inverted(self.module_pieces)

    @cached_property
    def modules_by_term(self) -> dict[str, list[int]]:
        by_term: dict[str, list[int]] = defaultdict(list)
        for piece, modules in self.modules_by_piece.items():
            by_term[stem(piece)] += modules
        return dict(by_term)

    @cached_property
    def folders_by_term(self) -> dict[str, list[int]]:
        return _inverted(map(_folder_terms, self.folders))

    @cached_property
    def _files_by_module(self) -> dict[str, list[int]]:
        return _inverted([(self.modules[module],) for module in self.module_of.tolist()])

    def mentioned(self, mention: str) -> tuple[list[int], bool]:
        """The files that a path or dotted name may mean, and whether it gave their extension. One bare name is none."""
        parts = [part for part in _SEPARATOR.split(mention) if part][-30:]
        # The module need not be the last part: a name inside it, or an extension, may follow.
        for end in range(len(parts) - 1, -1, -1):
            fits = []
            for file in self._files_by_module.get(parts[end], ()):
                path = self._paths[file]
                has_extension = end < len(parts) - 1 and f"/{path}".endswith(
                    (f"/{'.'.join(parts[end:])}", f"/{parts[end]}/{'.'.join(parts[end + 1 :])}")
                )
                folders = path.split("/")[:-1]
                if path.rpartition("/")[2].rpartition(".")[0] in _NAMED_BY_FOLDER:
                    folders = folders[:-1]
                agreeing = 0
                while agreeing < min(end, len(folders)) and folders[-1 - agreeing] == parts[end - 1 - agreeing]:
                    agreeing += 1
                fits.append((1 + agreeing + has_extension, has_extension, file))
            if fits and (best := max(fits))[0] >= 2:
                return [file for *fit, file in fits if fit == [*best[:2]]], best[1]
        return [], False


def is_aside(path: str) -> bool:
    """Whether its folder or its name marks it as a test, an example or the like."""
    folder, _, name = path.rpartition("/")
    _, (is_test_file, *_) = _read_name(name)
    return any(_folder_roles(folder)) or is_test_file


def paths_of(snapshot: Snapshot) -> Paths:
    return snapshot.derived(Paths, lambda: Paths(snapshot))


def _inverted(keys_of_each: Iterable[Iterable[str]]) -> dict[str, list[int]]:
    index = defaultdict(list)
    for position, keys in enumerate(keys_of_each):
        for key in keys:
            index[key].append(position)
    return dict(index)


# Each edit makes a new list of the same names, so what a name says is kept.
@lru_cache(maxsize=20_000)
def _folder_terms(folder: str) -> tuple[str, ...]:
    return tuple({term for word in words(folder) for term in word_terms(word)})


@lru_cache(maxsize=50_000)
def _module_words(module: str) -> tuple[str, tuple[str, ...]]:
    """Its whole term, and its pieces."""
    found = words(module)
    return whole_term("".join(found)), tuple({piece for word in found for piece in pieces(word)})


@lru_cache(maxsize=50_000)
def _read_name(name: str) -> tuple[str, tuple[bool, ...]]:
    """A file's name without its extension; and whether it is a test's, a config's that is code, and a manifest's."""
    module = name.rpartition(".")[0] or name
    return module, tuple(
        map(bool, (_TEST_FILE.fullmatch(module), _CONFIG_AS_CODE.fullmatch(name), _MANIFEST.fullmatch(name)))
    )


@lru_cache(maxsize=20_000)
def _name_roles(name: str) -> tuple[bool, bool]:
    return bool(_TEST_FOLDER.fullmatch(name)), bool(_EXAMPLE_FOLDER.search(name))


@lru_cache(maxsize=20_000)
def _folder_roles(folder: str) -> tuple[bool, bool]:
    # Below `java/` or `kotlin/`, folders spell a package, and `com/example` says nothing of a file's role.
    parts = re.split(r"(?:^|/)(?:java|kotlin|scala)/", folder)
    roles = [_name_roles(name) for name in (parts[0] if len(parts) > 1 and parts[0] else folder).split("/")]
    return any(test for test, _ in roles), any(example for _, example in roles)


def readings(given: str, checkout: Checkout, cwd: Path | None) -> list[str]:
    """What `given` may mean inside the checkout, likeliest first. Its root is the empty string."""
    given = storable(given.strip())
    found = [posixpath.normpath(spelling.strip("/") or ".") for spelling in (given, given.replace("\\", "/"))]
    if given and checkout.folder and (cwd or os.path.isabs(given)):
        full = real_path(os.path.join(cwd or "", given))
        if full.is_relative_to(checkout.folder):
            found.insert(0, full.relative_to(checkout.folder).as_posix())
    found += [normalize(form, path) for path in found for form in ("NFC", "NFD")]
    return list(dict.fromkeys("" if path == "." else path for path in found))


def indexed_file(db: Database, checkout: Checkout, snapshot: Snapshot, given: str, cwd: Path | None) -> int:
    # A hit's heading may be passed on whole, with its lines.
    paths = readings(given, checkout, cwd) + readings(re.sub(r":\d+(-\d+)?( .*)?$", "", given.strip()), checkout, cwd)
    paths = [snapshot.as_stored(path) for path in paths]
    for path in paths:
        if (file := snapshot.file_at(path)) is not None:
            return file
    for path in paths:
        if reason := db.value("browse.skip_reason", **checkout.keys, path=path):
            raise NotFound(f"{path} is not indexed: {reason}.")
    for path in paths:
        if not path or any(known.startswith(f"{path}/") for known in snapshot.paths):
            raise NotFound(f"{path or 'The root'} is a folder. Give a file, or open the folder in the map.")
    raise not_found("file", paths[0], checkout, snapshot.paths)


def not_found(what: str, path: str, checkout: Checkout, known: Iterable[str]) -> NotFound:
    from difflib import get_close_matches

    path = shorten(path, 300)
    by_name: dict[str, list[str]] = {}
    for candidate in known:
        by_name.setdefault(posixpath.basename(candidate).lower(), []).append(candidate)
    # By name first: comparing whole paths is slow, and favours any file in the same folder.
    name = posixpath.basename(path).lower()
    names = [name] if name in by_name else get_close_matches(name, by_name, n=5, cutoff=0.6)
    close = [candidate for name in names for candidate in by_name[name][:200]]
    hint = did_you_mean(path, close, cutoff=0) or " The map lists what is indexed."
    return NotFound(f"{checkout.project} has no indexed {what} {path!r}.{hint}")
