"""Which file, folder or package an import names. What it can't find is outside the checkout."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pgrecall.code.graph.facts import package_key
from pgrecall.code.graph.files import Files
from pgrecall.code.graph.values import OPAQUE, Sort, Value, Values

_SCRIPT_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts", ".vue", ".svelte")
_SCRIPT_ENDING = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_BUILT = re.compile(r"^(?:dist|build|lib|out|esm|cjs|types)/(?:(?:esm|cjs|types|src)/)?")
_ROOT_ALIAS = re.compile(r"^(?:[@~#]/|\$(?=lib\b))")
_SEPARATOR = re.compile(r"[./\\]|::")
_RUST_ROOTS = ("mod.rs", "lib.rs", "main.rs")
_MOST_CONFIGS = 12


class Modules:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._found: dict[tuple[str, str, str], Values] = {}
        self._routes: dict[str, list[tuple[str, list[str]]]] = {}

    def find(self, file: int, spelling: str) -> Values:
        rules, folder = self._files.rules[file], self._files.folder(file)
        key = rules.family, self._files.paths[file] if rules.modules == "crate" else folder, spelling
        if key not in self._found:
            if rules.modules == "dotted":
                found = self._dotted(folder, spelling, rules.standard_modules)
            elif rules.modules == "script":
                found = self._script(folder, spelling)
            elif rules.modules == "folder":
                found = self._go_package(spelling)
            elif rules.modules == "crate":
                found = self._in_crate(file, spelling)
            elif rules.modules == "package":
                found = (Value(Sort.PACKAGE, name=".".join(re.findall(r"\w+", spelling))),)
            else:
                found = self._by_ending(file, spelling)
            self._found[key] = found
        return self._found[key]

    def is_package(self, name: str) -> bool:
        return bool(self._files.declaring(package_key(name)))

    def inner(self, asking: int, folder: str, name: str) -> Values:
        if self._files.rules[asking].modules == "crate":
            return self._rust_module(posixpath.join(folder, name).removeprefix("./"))
        return self.submodule(folder, name)

    def _in_crate(self, file: int, name: str) -> Values:
        """The first part of a path."""
        path, folder = self._files.paths[file], self._files.folder(file)
        own = folder if posixpath.basename(path) in _RUST_ROOTS else path.removesuffix(".rs")
        itself = (Value(Sort.MODULE, file, name=own or "."),)
        if name == "self":
            return itself
        if name == "super":
            return self._rust_module(posixpath.dirname(own))
        if name == "crate":
            numbers, above = self._files.numbers, [*_upward(folder)]
            roots = (each for each in above if any(posixpath.join(each, root) in numbers for root in _RUST_ROOTS[1:]))
            root = next(roots, next((each for each in above if posixpath.basename(each) == "src"), folder))
            return self._rust_module(root) + itself * (own == root or posixpath.basename(root) != "src")
        crates = sorted(self._named_folders["Cargo.toml"].get(name, ()), key=lambda each: -_shared(each, folder))
        places = [
            posixpath.join(own, name),
            *(posixpath.join(each, "src") for each in crates),
            posixpath.join(folder, name),
        ]
        return next(filter(None, map(self._rust_module, places)), ())

    def _rust_module(self, folder: str) -> Values:
        paths = (f"{folder}.rs", *(posixpath.join(folder, name) for name in _RUST_ROOTS))
        file = next((self._files.numbers[path] for path in paths if path in self._files.numbers), -1)
        is_there = file >= 0 or not folder or folder in self._folders["rust"]
        return (Value(Sort.MODULE, file, name=folder or "."),) if is_there else ()

    def submodule(self, folder: str, name: str) -> Values:
        path, numbers = posixpath.join(folder, name).removeprefix("./"), self._files.numbers
        for ending in ("/__init__.py", ".py", "/__init__.pyi", ".pyi"):
            if (file := numbers.get(path + ending)) is not None:
                return (Value(Sort.MODULE, file, name=path if ending[0] == "/" else ""),)
        return (Value(Sort.MODULE, name=path),) if path in self._folders["python"] else ()

    def _dotted(self, folder: str, spelling: str, standard: frozenset[str]) -> Values:
        name = spelling.lstrip(".")
        parts = name.split(".") if name else []
        if dots := len(spelling) - len(name):
            for _ in range(dots - 1):
                folder = posixpath.dirname(folder)
            start = self._files.numbers.get(posixpath.join(folder, "__init__.py"), -1)
            return self._descend(folder, parts) if parts else (Value(Sort.MODULE, start, name=folder or "."),)
        if not parts:
            return ()
        # A folder inside a package is not on the path; the nearest of the others is the likeliest to be.
        roots = sorted(self._python_roots.get(parts[0], ()), key=lambda root: (-_shared(root, folder), len(root)))
        for root in roots:
            is_near = not root or f"{folder}/".startswith(f"{root}/")
            found = self._descend(root, parts)
            if found and (parts[0] not in standard or (is_near and found[0].file >= 0)):
                return found
        if parts[0] in standard:
            return (Value(Sort.STANDARD, name=parts[-1]),)
        # The checkout may itself be a package, whose name is in none of its paths.
        if "__init__.py" in self._files.numbers:
            return (self._descend("", parts[1:]) if parts[1:] else ()) or OPAQUE
        return (Value(Sort.OUTSIDE, name=parts[-1]),)

    def _descend(self, folder: str, parts: list[str]) -> Values:
        for part in parts[:-1]:
            folder = posixpath.join(folder, part)
        return self.submodule(folder, parts[-1])

    @cached_property
    def _python_roots(self) -> dict[str, set[str]]:
        roots, numbers = defaultdict(set), self._files.numbers
        modules = (path.rpartition(".")[0] for path in self._files.paths if path.endswith((".py", ".pyi")))
        for path in (*modules, *self._folders["python"]):
            root, _, name = path.rpartition("/")
            if not root or f"{root}/__init__.py" not in numbers:
                roots[name].add(root)
        return roots

    @cached_property
    def _folders(self) -> dict[str, set[str]]:
        """Those that hold each family's files, at any depth."""
        folders: dict[str, set[str]] = defaultdict(set)
        for path, rules in zip(self._files.paths, self._files.rules, strict=True):
            known = folders[rules.family]
            while (path := path.rpartition("/")[0]) and path not in known:
                known.add(path)
        return folders

    def _script(self, folder: str, spelling: str) -> Values:
        spelling = spelling.partition("?")[0]
        for path in self._script_paths(folder, spelling):
            path = posixpath.normpath(path)
            stem, index = _SCRIPT_ENDING.sub("", path), posixpath.normpath(f"{path}/index")
            for candidate in (path, *(each + ending for each in (stem, index) for ending in _SCRIPT_ENDINGS)):
                if (file := self._files.numbers.get(candidate)) is not None:
                    return (Value(Sort.MODULE, file),)
        if spelling.startswith(".") or _ROOT_ALIAS.match(spelling) or self._workspace_package(spelling):
            return ()
        # A bundler's alias reads like a library, but then the checkout has a file that it could mean.
        is_near = "/" in spelling and _SCRIPT_ENDING.sub("", "/".join(spelling.split("/")[-2:])) in self._script_tails
        return OPAQUE if is_near else (Value(Sort.STANDARD if spelling.startswith("node:") else Sort.OUTSIDE),)

    @cached_property
    def _script_tails(self) -> set[str]:
        stems = (_SCRIPT_ENDING.sub("", path).removesuffix("/index") for path in self._files.paths)
        return {"/".join(stem.split("/")[-2:]) for stem in stems}

    def _script_paths(self, folder: str, spelling: str) -> Iterator[str]:
        if spelling.startswith("."):
            yield (path := posixpath.normpath(posixpath.join(folder, spelling)))
            yield from self._entries(path, ".")
            return
        yield from _routed(self._configured_routes(folder), spelling)
        own = next((above for above in _upward(folder) if self._manifest(above, "package.json")), "")
        for target in _routed([*self._manifest(own, "package.json").get("imports", {}).items()], spelling):
            yield posixpath.join(own, target)
        if package := self._workspace_package(spelling):
            root = min(self._named_folders["package.json"][package], key=lambda each: -_shared(each, folder))
            yield from self._entries(root, "." + spelling[len(package) :])
        elif _ROOT_ALIAS.match(spelling):
            yield from (posixpath.join(own, base, _ROOT_ALIAS.sub("", spelling)) for base in ("src", "", "app"))

    def _workspace_package(self, spelling: str) -> str | None:
        name = "/".join(spelling.split("/")[: 1 + spelling.startswith("@")])
        return name if name in self._named_folders["package.json"] else None

    def _entries(self, root: str, subpath: str) -> Iterator[str]:
        """A package names what it builds, which is not indexed, so the source is looked for in the usual places."""
        for target in [*_routed([*self._manifest(root, "package.json").get("exports", {}).items()], subpath), subpath]:
            target = posixpath.normpath(target)
            source = _BUILT.sub("", target)
            yield from (posixpath.join(root, each) for each in (f"src/{source}", target, source))

    def _configured_routes(self, folder: str) -> list[tuple[str, list[str]]]:
        """The `paths` and `baseUrl` of the nearest configuration, and of those that it extends or refers to."""
        if folder not in self._routes:
            names = ("tsconfig.json", "jsconfig.json", "tsconfig.base.json")
            pending = [posixpath.join(folder, name) for name in names if self._manifest(folder, name)][:1]
            routes: list[tuple[str, list[str]]] = []
            for path in pending:
                home, config = posixpath.dirname(path), self._manifest("", path)
                base = posixpath.join(home, config.get("base") or "")
                paths = config.get("paths", {}) | ({"*": ["*"]} if config.get("base") is not None else {})
                routes += [(pattern, [posixpath.join(base, each) for each in to]) for pattern, to in paths.items()]
                for other in (*config.get("extends", ()), *config.get("references", ())):
                    package = self._workspace_package(other)
                    root = self._named_folders["package.json"][package][0] if package else home
                    other = posixpath.normpath(posixpath.join(root, other[len(package) + 1 :] if package else other))
                    other += "" if other.endswith(".json") else ".json"
                    pending += [other] * (other not in pending and len(pending) < _MOST_CONFIGS)
            self._routes[folder] = routes or (self._configured_routes(posixpath.dirname(folder)) if folder else [])
        return self._routes[folder]

    def _manifest(self, folder: str, name: str) -> dict[str, Any]:
        file = self._files.numbers.get(posixpath.normpath(posixpath.join(folder, name)))
        return {} if file is None else self._files.facts(file).manifest

    @cached_property
    def _named_folders(self) -> dict[str, dict[str, list[str]]]:
        named: dict[str, dict[str, list[str]]] = {"package.json": {}, "go.mod": {}, "Cargo.toml": {}}
        for file, path in enumerate(self._files.paths):
            folder, _, kind = path.rpartition("/")
            if kind in named and (name := self._files.facts(file).manifest.get("name")):
                named[kind].setdefault(name, []).append(folder)
        return named

    def _go_package(self, spelling: str) -> Values:
        modules, folders = self._named_folders["go.mod"], self._folders["go"]
        for prefix in _upward(spelling):
            for root in modules.get(prefix, ()):
                folder = posixpath.join(root, spelling[len(prefix) + 1 :]).rstrip("/")
                if not folder or folder in folders:
                    return (Value(Sort.FOLDER, name=folder),)
        parts = spelling.split("/")
        if not modules and len(parts) > 1:  # as when only a part of the module is indexed
            tails = ("/".join(parts[start:]) for start in range(1, len(parts)))
            if tail := next((each for each in tails if each in folders), None):
                return (Value(Sort.FOLDER, name=tail),)
        return (Value(Sort.STANDARD),) if modules or len(parts) == 1 or "." not in parts[0] else OPAQUE

    def _by_ending(self, file: int, spelling: str) -> Values:
        """The file whose path ends most like the spelling; of several, the nearest."""
        files, parts = self._files, [part for part in _SEPARATOR.split(spelling) if part]

        def fit(other: int, wanted: list[str]) -> tuple[int, int]:
            agreeing = _shared("/".join(reversed(_module_parts(files.paths[other]))), "/".join(reversed(wanted)))
            return agreeing, _shared(files.paths[other], files.paths[file])

        # The last part may be an extension, which then has to agree.
        for wanted, ending in ((parts, ""), (parts[:-1], "".join(f".{last}" for last in parts[-1:]))):
            named = self._by_stem.get((files.rules[file].family, wanted[-1]), []) if wanted else []
            if len(parts) == 1:  # `json` is the language's own, unless it is near or at the top of a source folder
                homes = (files.folder(file), "", "lib", "src", "lua")
                named = [other for other in named if "/".join(_module_parts(files.paths[other])[:-1]) in homes]
            if named := [other for other in named if files.paths[other].endswith(ending)]:
                return (Value(Sort.MODULE, max(named, key=lambda other: fit(other, wanted))),)
        # Or it may be a name inside the module, whose path must then agree in more than one part.
        named = self._by_stem.get((files.rules[file].family, parts[-2]), []) if len(parts) > 2 else []
        if named := [other for other in named if fit(other, parts[:-1])[0] > 1 or parts[0] in ("crate", "super")]:
            return (Value(Sort.MODULE, max(named, key=lambda other: fit(other, parts[:-1]))),)
        return OPAQUE

    @cached_property
    def _by_stem(self) -> dict[tuple[str, str], list[int]]:
        stems = defaultdict(list)
        for file, (path, rules) in enumerate(zip(self._files.paths, self._files.rules, strict=True)):
            stems[rules.family, _module_parts(path)[-1]].append(file)
        return stems


def _module_parts(path: str) -> list[str]:
    parts = posixpath.splitext(path)[0].split("/")
    return parts[:-1] if len(parts) > 1 and parts[-1] in ("mod", "init", "index") else parts


def _upward(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]
    yield ""


def _shared(one: str, other: str) -> int:
    return len(posixpath.commonprefix([one.split("/"), other.split("/")]))


def _routed(routes: list[tuple[str, list[str]]], spelling: str) -> Iterator[str]:
    """The longest pattern first, as TypeScript and Node try them."""
    for pattern, targets in sorted(routes, key=lambda route: -len(route[0].partition("*")[0])):
        head, star, tail = pattern.partition("*")
        if pattern == spelling or (star and spelling.startswith(head) and spelling[len(head) :].endswith(tail)):
            yield from (target.replace("*", spelling[len(head) : len(spelling) - len(tail)]) for target in targets)
