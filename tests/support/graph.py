"""Checks what each use in some sources means, with no database.

A line that ends in a comment `=> A B?` must be a reference to A, a possible one to B, and to nothing else of those
names. `=> -A` says that it is neither to A. A target is a label such as `Disk.save`, after `path:` if several have it,
and may be followed by its kind: `Disk.size/read`.
"""

import re
from textwrap import dedent

from pgrecall.code.graph.facts import Kind
from pgrecall.code.graph.files import Files
from pgrecall.code.graph.packing import pack
from pgrecall.code.graph.references import namesakes_beside, sites_of, unresolved_sites
from pgrecall.code.graph.resolver import Resolver
from pgrecall.code.graph.values import Entity
from pgrecall.code.languages import component_name, language_of
from pgrecall.indexer.repo.facts.reading import StoredSymbol, read_facts
from pgrecall.indexer.repo.symbols.extract import extract

_MARK = re.compile(r"(?:#|//|--) => (.*)$")


def resolver_for(sources: dict[str, str]) -> Resolver:
    paths, packed = sorted(sources), []
    languages = [language_of(path) or "text" for path in paths]
    for path, language in zip(paths, languages, strict=True):
        structure = extract(text := dedent(sources[path]), language, component_name(path))
        symbols = [StoredSymbol(s.name, s.kind, s.parent, s.start_line, s.end_line) for s in structure.symbols]
        packed.append(pack(read_facts(text, language, symbols, structure.references)))
    return Resolver(Files(paths, languages, packed), lambda file: "test" in paths[file])


def labelled(resolver: Resolver) -> dict[Entity, str]:
    files = resolver.files
    return {
        (file, number): f"{path}:{files.facts(file).label(number)}"
        for file, path in enumerate(files.paths)
        for number, each in enumerate(files.facts(file).declarations.all())
        if each.kind <= Kind.VARIABLE and each.name
    }


def wrong_lines(sources: dict[str, str]) -> list[str]:
    resolver, wrong = resolver_for(sources), []
    labels = labelled(resolver)
    for file, path in enumerate(resolver.files.paths):
        for number, line in enumerate(sources[path].split("\n"), 1):
            marks = mark[1].split() if (mark := _MARK.search(line)) else []
            expected, names = {}, set()
            for each in marks:
                target, _, kind = (
                    each.strip("-?").rpartition("/") if re.search(r"/\w+\??$", each) else (each.strip("-?"), "", "")
                )
                matching = {label for label in labels.values() if label.endswith(f":{target}") or label == target}
                assert len(matching) == 1, f"{target} names {matching}"
                names.add(resolver.files.rules[file].spelt(re.split(r"[:.]", target)[-1]))
                if each[0] != "-":
                    expected[matching.pop()] = ("possible" if each[-1] == "?" else "certain", kind)
            for entity, label in labels.items():
                if resolver.declaration(entity).name in names:
                    sites = sites_of(resolver, beside := namesakes_beside(resolver, entity))
                    found = [("certain", s.kind) for s in sites.certain if s[:2] == (file, number)]
                    found += [
                        ("possible", s.kind)
                        for s in sites.dispatched + unresolved_sites(resolver, beside)
                        if s[:2] == (file, number)
                    ]
                    degree, kind = expected.get(label, ("", ""))
                    if [(got, kind and got_kind) for got, got_kind in found] != [(degree, kind)] * bool(degree):
                        wrong.append(f"{path}: {line.strip()}: {label} is {found}")
    return wrong
