"""What each use means, language by language. `tests.support.graph` explains the marks."""

from itertools import chain

import pytest

from pgrecall.code.graph.references import sites_of, unresolved_sites
from tests.support.graph import labelled, resolver_for, wrong_lines

PYTHON = {
    "src/shop/__init__.py": "from .stores import Disk as Drive\nfrom .tools import *\n",
    "src/shop/stores.py": """
        import functools
        from typing import Optional, Self, TypeVar

        def clean(row): ...

        class Disk:
            def __init__(self):
                self.retries = 3  # => Disk.retries/write
            def save(self): ...
            def flush(self):
                self.save()  # => Disk.save Ssd.save?
                return self
            @property
            def size(self): ...
            @functools.cached_property
            def mirror(self) -> "Cloud": ...
            @classmethod
            def mount(cls):
                return cls()

        class Ssd(Disk):  # => Disk/type
            def save(self):
                super().save()  # => Disk.save Ssd.save?
                self.retries += 1  # => Disk.retries/write

        class Cloud:
            retries: int = 1
            def save(self): ...
            def size(self): ...
            def upload_all(self):
                self.save()  # => Cloud.save
            def __enter__(self: T) -> T: ...
            def copied(self) -> Self: ...

        T = TypeVar("T")
        def same(given: T) -> T: ...

        def find() -> Optional[Cloud]: ...
    """,
    "src/shop/tools.py": "def clean(row): ...\ndef tidy(): ...\ndef get(): ...\n",
    "src/shop/cycle_a.py": """
        from .cycle_b import loop, B
        class A(B): ...
        A().save()  # => Disk.save? Ssd.save? Cloud.save?
    """,
    "src/shop/cycle_b.py": "from .cycle_a import loop, A\nclass B(A): ...\nloop()\n",
    "app.py": """
        import os.path
        from typing import Callable
        import shop.stores
        import shop.stores as st
        from shop import Drive, tidy
        from shop.stores import Cloud, clean as scrub, find  # => src/shop/stores.py:clean/import
        from elsewhere import clean

        class Job:
            def __init__(self, spare: Cloud | None):
                self.out = Drive()  # => Disk/call Disk.__init__/call
                self.spare = spare
            def run(self, many: list[Cloud], by_name: dict[str, Cloud]):
                self.out.flush().mirror.save()  # => Cloud.save
                self.spare.save()  # => Cloud.save
                for each in many:
                    each.save()  # => Cloud.save
                [one.save() for one in by_name.values()]  # => Cloud.save
                by_name["a"].save()  # => Cloud.save

        def typed(d: Drive, x, rows):
            d.save()  # => Disk.save Ssd.save?
            x.save()  # => Disk.save? Ssd.save? Cloud.save?
            x.upload_all()  # => Cloud.upload_all
            print(d.size)  # => Disk.size/read
            c = Cloud()
            c.save()  # => Cloud.save
            c.retries = 5  # => Cloud.retries/write
            print(c.retries)  # => Cloud.retries/read
            c = st.Ssd.mount()
            c.save()  # => Ssd.save
            with Cloud() as held:
                held.save()  # => Cloud.save
            find().save()  # => Cloud.save
            map(scrub, rows)  # => src/shop/stores.py:clean/value
            scrub(1)  # => src/shop/stores.py:clean/call
            st.clean(1)  # => src/shop/stores.py:clean
            shop.stores.clean(1)  # => src/shop/stores.py:clean
            clean(1)  # => -src/shop/stores.py:clean
            tidy()  # => tidy
            os.environ.get("a")  # => -get
            return {"tidy": 1}, dict(tidy=1)  # => -tidy

        def narrowed(x, clouds: list[Cloud], make: Callable[[], Cloud]):
            if isinstance(x, Cloud):
                x.save()  # => Cloud.save
            x.save()  # => Disk.save? Ssd.save? Cloud.save?
            for _, each in enumerate(sorted(clouds)):
                each.save()  # => Cloud.save
            make().save()  # => Cloud.save
            with Cloud().copied() as held:
                held.save()  # => Cloud.save
            st.same(x).save()  # => Disk.save? Ssd.save? Cloud.save?

        def shadowed(tidy):
            tidy()  # => -tidy
    """,
    "tests/conftest.py": """
        import pytest
        from shop.stores import Cloud

        @pytest.fixture
        def remote():
            yield Cloud()
    """,
    "tests/test_app.py": """
        def test_it(remote):
            remote.save()  # => Cloud.save
    """,
    "broken.py": "from shop import tidy\ndef half(:\n    pass\ntidy()  # => tidy\n",
}

SCRIPT = {
    "tsconfig.json": '{"extends": "./tsconfig.base.json", // why\n}',
    "tsconfig.base.json": '{"compilerOptions": {"baseUrl": ".", "paths": {"@app/*": ["src/*"],}}}',
    "packages/kit/package.json": '{"name": "@acme/kit", "main": "dist/index.js"}',
    "packages/kit/src/index.ts": "export * from './a';\nexport * from './b';\n",
    "packages/kit/src/a.ts": "function pad() {}\nexport const other = 1;\n",
    "packages/kit/src/b.ts": "export function pad() {}\n",
    "src/fmt.ts": "export function formatDate(d: Date) {}\nexport default function render() {}\n",
    "src/index.ts": "export { formatDate as prettyDate } from './fmt.js';\n",
    "src/stores.ts": """
        export interface Store { save(): void; label: string }
        export class Disk implements Store {
          label = 'disk';
          save() {}
          wrap(stream) { stream.write = () => this.flush(); }  // => Disk.flush
          flush = () => this.save();  // => Disk.save
        }
        export class Cloud {
          constructor(private readonly spare: Disk) {}
          save() { this.spare.save(); }  // => Disk.save
        }
        export class Box<T> { constructor(public item: T) {} each(visit: (item: T) => void) {} }
        export async function open(): Promise<Cloud> {}
        export function makeApi() { return { save() {} }; }
    """,
    "src/main.tsx": """
        import draw, { formatDate as fd } from './fmt';
        import { prettyDate } from '@app/index';
        import { pad } from '@acme/kit';
        import * as stores from './stores';
        import { Box, Cloud, open, makeApi, type Store } from './stores';
        import { formatDate } from 'date-fns';

        function onSave() {}
        function Row() {}
        async function run(store: Store, box: Box<Cloud>, clouds: Cloud[], { label }: Store) {
          fd(d);  // => formatDate/call
          prettyDate(d);  // => formatDate
          formatDate(d);  // => -formatDate
          draw();  // => render
          pad();  // => packages/kit/src/b.ts:pad
          store.save();  // => Store.save Disk.save?
          new stores.Disk().save();  // => Disk.save
          (await open()).save();  // => Cloud.save
          box.item.save();  // => Cloud.save
          box.each((item) => item.save());  // => Cloud.save
          clouds.filter(Boolean).forEach((cloud) => cloud.save());  // => Cloud.save
          const { save } = makeApi();
          save();  // => makeApi.save
          console.log(label);  // => Store.label/read Disk.label?
          addEventListener('click', onSave);  // => onSave/value
          if (store instanceof Cloud) store.save();  // => Cloud.save
          return <Row />;  // => Row/call
        }
        const shadow = (onSave) => onSave();  // => -onSave
    """,
    "lib/queue.js": """
        function Queue() {}
        Queue.prototype.drain = function () {};
        Queue.prototype.close = function () {
          this.drain();  // => Queue.drain
        };
        module.exports = Queue;
    """,
    "lib/helpers.js": "function drain() {}\nmodule.exports = { drain };\nexports.slug = function () {};\n",
    "lib/use.js": """
        const Line = require('./queue');
        const { drain: empty } = require('./helpers');
        new Line().drain();  // => Queue.drain Queue
        empty();  // => lib/helpers.js:drain
        require('./helpers').slug();  // => slug
    """,
}

GO = {
    "go.mod": "module example.com/shop/v2\n",
    "store/disk.go": """
        package store

        type Saver interface {
            Save() error
        }
        type Disk struct{ Retries int }
        type Cloud struct{}
        type Ssd struct{ *Disk }

        func Open() (*Cloud, error) { return nil, nil }
        func Zero[T any]() T { var zero T; return zero }
    """,
    "store/methods.go": """
        package store

        func (d *Disk) Save() error { return nil }
        func (c Cloud) Save() error { return nil }
        func (d *Disk) Flush() {
            d.Save() // => Disk.Save
            Zero[int]() // => Zero/call
        }
    """,
    "other/other.go": "package other\n\nfunc Open() {}\n",
    "main.go": """
        package main

        import (
            "os"
            "example.com/shop/v2/store"
        )

        func run(s store.Saver, fast store.Ssd, all map[string]*store.Cloud) {
            s.Save() // => Saver.Save Disk.Save? Cloud.Save?
            fast.Save() // => Disk.Save
            fast.Disk.Save() // => Disk.Save
            c, err := store.Open() // => store/disk.go:Open
            c.Save() // => Cloud.Save
            for _, each := range all {
                each.Save() // => Cloud.Save
            }
            d := &store.Disk{Retries: 1} // => Disk.Retries/write
            go later(d.Save) // => Disk.Save/value
            switch v := s.(type) {
            case store.Cloud:
                v.Save() // => Cloud.Save
            }
            f, _ := os.Open("a") // => -store/disk.go:Open
            f.Save() // => -Disk.Save
            store.Zero[int]() // => Zero/call
        }
    """,
}

JAVA = {
    "src/shop/Disk.java": """
        package shop;
        public class Disk {
            protected int size;
            public Disk save() { return this; }
            public int size() { return size; }
            public static Cloud mirror(int copies) { return null; }
            public static Disk mirror(String name) { return null; }
            class Inner { void run() { save(); } } // => Disk.save Ssd.save?
        }
    """,
    "src/shop/Ssd.java": """
        package shop;
        class Ssd extends Disk {
            public Disk save() { return null; }
            void trim(int save) { save(); } // => Ssd.save
        }
    """,
    "src/shop/Cloud.java": "package shop;\npublic class Cloud { public void save() {} }\n",
    "src/other/Cloud.java": "package other;\npublic class Cloud {}\n",
    "src/app/Main.java": """
        package app;
        import java.util.List;
        import shop.*;
        import static shop.Disk.mirror;
        class Main {
            private Cloud spare;
            void run(List<Cloud> all, StringBuilder text) {
                spare.save(); // => Cloud.save
                mirror(2).save(); // => Cloud.save
                Disk.mirror("a" + 2).save(); // => Disk.save Ssd.save?
                all.get(0).save(); // => Cloud.save
                all.forEach(each -> each.save()); // => Cloud.save
                all.forEach(Cloud::save); // => Cloud.save/value
                var made = new Cloud(); // => src/shop/Cloud.java:Cloud/call
                made.save(); // => Cloud.save
                text.save(); // => -Cloud.save
            }
        }
    """,
}

WITH_NO_GRAMMAR = {
    "lib/cart.ex": "defmodule Cart do\n  def total_price(c) do\n    c\n  end\n  def tax(c), do: c\nend\n",
    "lib/order.ex": "defmodule Order do\n  def tax(c), do: c\nend\n",
    "lib/use.ex": """
        defmodule Use do
          def run(c) do
            Cart.total_price(c) # => Cart.total_price
            c.tax() # => Cart.tax? Order.tax?
          end
        end
    """,
    "other.py": "total_price()  # => -Cart.total_price\n",
}


@pytest.mark.parametrize("sources", [PYTHON, SCRIPT, GO, JAVA, WITH_NO_GRAMMAR], ids=lambda sources: [*sources][-1])
def test_each_use_is_a_reference_to_what_it_means_and_to_nothing_else(sources: dict[str, str]) -> None:
    assert wrong_lines(sources) == []


def test_quoted_annotations_and_names_that_commonjs_exports_under():
    python = """
        import stores as st
        from typing import Literal, Optional
        from stores import Disk, clean
        def run(a: "st.Disk", b: "Disk | None", c: 'Optional[st.Cloud]', d: "one's own"):
            a.save()  # => Disk.save
            b.save()  # => Disk.save
            c.save()  # => Cloud.save
            d.save()  # => Disk.save? Cloud.save?
        def pick(how: Literal["clean", "st.clean"]): ...  # => -clean
    """
    sources = {
        "stores.py": "class Disk:\n def save(self): ...\nclass Cloud:\n def save(self): ...\ndef clean(): ...\n",
        "run.py": python,
        "fmt.js": "function date() {}\nmodule.exports = { pretty: date };\n",
        "app.js": "const { pretty } = require('./fmt');\npretty(); // => date/call\n",
    }
    assert wrong_lines(sources) == []


def test_depth_and_cycles_end_without_an_error():
    steps = range(400)
    sources = {
        "chain.py": "class A:\n    def go(self): return self\nA()" + ".go()" * 400 + "\n",
        "aliases.py": "def go(): ...\nv0 = go\n" + "".join(f"v{n + 1} = v{n}()\n" for n in steps) + "v400.go()\n",
        "heirs.py": "".join(f"class C{n}(C{n + 1}, C{n + 2}): ...\n" for n in steps) + "C0().go()\n",
        "grow.ts": "type T<X> = { go(): T<T<X[]>> };\ndeclare const t: T<1>;\nt" + ".go()" * 60 + ";\n",
        "Calls.java": "class K { K go(K a) {} K go(int a) {} void m() { " + "go(" * 300 + "1" + ")" * 300 + "; } }",
        "tsconfig.json": '{"extends": "./tsconfig.json", "compilerOptions": {"paths": {"*": 3}}}',
        **{
            f"ring{n}.ts": f"export * from './ring{(n + 1) % 3}';\nimport {{ go }} from './ring0';\ngo();"
            for n in range(3)
        },
    }
    resolver = resolver_for(sources)
    for target in (entity for entity in labelled(resolver) if resolver.declaration(entity).name == "go"):
        listed = [*chain(*sites_of(resolver, [target])), *unresolved_sites(resolver, [target])]
        assert target[0] in {site.file for site in listed}
