"""One contract for every language that has classes: the same program, and the same answers.

`Disk` and `Cloud` each have `save`. A call on `self` in each, on a typed parameter, on a local that was constructed and
on a field is a reference to one of them; a call on something unknown is only possible. `clean` is defined twice, and an
import says which is meant. A parameter hides it. `tests.support.graph` explains the marks.
"""

from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgrecall.code.graph.hierarchy import supertypes_of
from pgrecall.code.graph.references import sites_of, subtypes_of, unresolved_sites
from pgrecall.code.languages import language_of
from pgrecall.indexer.repo.symbols.trees import GRAMMARS
from tests.support.graph import labelled, resolver_for, wrong_lines
from tests.support.repositories import commit

RUST = {
    "Cargo.toml": '[package]\nname = "my-shop"\n',
    "src/lib.rs": "pub mod stores;\nmod other;\npub use stores::{Cloud as Sky, *};\n",
    "src/other.rs": "pub fn clean() {}\n",
    "src/stores/mod.rs": """
        pub fn clean() {}
        pub trait Store { fn sync(&self); }
        pub struct Disk {
            pub size: u8,
        }
        impl Disk {
            pub fn new() -> Self { Disk { size: 1 } }
            pub fn save(&self) {}
            fn flush(&self) { self.save() } // => Disk.save/call
        }
        pub struct Cloud;
        impl Cloud {
            pub fn save(&self) {}
            fn flush(&self) { self.save() } // => Cloud.save
        }
        impl Store for Cloud { fn sync(&self) {} }
        mod tests {
            use super::clean;
            fn a() { clean() } // => src/stores/mod.rs:clean
        }
    """,
    "src/app.rs": """
        use crate::stores::{self, clean as scrub, Disk};
        struct Job { out: Option<Box<Disk>> }
        impl Job {
            fn run(&self, d: &mut Disk, all: Vec<crate::Sky>, any: impl stores::Store) {
                d.save(); // => Disk.save
                d.size += 1; // => Disk.size/write
                let c = stores::Cloud {};
                c.save(); // => Cloud.save
                assert!(Disk::new().save()); // => Disk.save
                self.out.unwrap().save(); // => Disk.save
                for each in &all { each.save() } // => Cloud.save
                any.sync(); // => Store.sync Cloud.sync?
                all.map(|x| x.save()); // => Disk.save? Cloud.save?
                scrub(); // => src/stores/mod.rs:clean/call
                all.map(super::other::clean); // => src/other.rs:clean/value
                all.map(|scrub| scrub); // => -src/stores/mod.rs:clean
            }
        }
    """,
    "tests/whole.rs": "use my_shop::clean;\nfn a() { clean() } // => src/stores/mod.rs:clean\n",
}
C = {
    "stores.h": """
        struct disk { int size; };
        typedef struct disk disk_t;
        struct cloud { int size; };
        void clean(void);
    """,
    "stores.c": '#include "stores.h"\nvoid clean(void) {}\n',
    "other.c": "static void clean(void) {}\nvoid a(void) { clean(); } // => other.c:clean\n",
    "app.c": """
        #include "stores.h"
        void run(disk_t *d, struct cloud *cloud) {
            struct cloud spare;
            d->size = 1; // => disk.size/write
            use(spare.size); // => cloud.size/read
            clean(); // => stores.c:clean/call stores.h:clean
            use(clean); // => stores.c:clean/value stores.h:clean
        }
        void hide(int clean) { use(clean); } // => -stores.c:clean
    """,
}
CPP = {
    "stores.hpp": """
        namespace shop {
        class Disk {
         public:
          Disk(int size);
          void save();
          void flush();
        };
        struct Cloud {
          void save() {}
          void flush() { this->save(); } // => Cloud.save
        };
        }
        namespace other { inline void clean() {} }
    """,
    "stores.cpp": """
        #include "stores.hpp"
        namespace shop {
        void clean() {}
        void Disk::save() {}
        void Disk::flush() { save(); } // => stores.hpp:Disk.save stores.cpp:Disk.save
        }
    """,
    "app.cpp": """
        #include "stores.hpp"
        using namespace shop;
        class Job {
          std::unique_ptr<Cloud> out;
          template <class T> void run(const shop::Disk& d, T x, int size) {
            d.save(); // => stores.hpp:Disk.save stores.cpp:Disk.save
            auto c = new Cloud();
            c->save(); // => Cloud.save
            Disk own(size);
            own.save(); // => stores.hpp:Disk.save stores.cpp:Disk.save
            out->save(); // => Cloud.save
            x.save(); // => stores.hpp:Disk.save? stores.cpp:Disk.save? Cloud.save?
            clean(); // => stores.cpp:clean
            use(other::clean); // => stores.hpp:clean/value
          }
          void hide(int clean) { use(clean); } // => -stores.cpp:clean
        };
    """,
}
OBJECTIVE_C = {
    "Disk.h": "@interface Disk : NSObject\n@property int size;\n- (void)save;\n@end\n",
    "Disk.m": """
        #import "Disk.h"
        @implementation Disk
        - (void)save {}
        - (void)flush { [self save]; } // => Disk.h:Disk.save Disk.m:Disk.save
        @end
    """,
    "Job.m": """
        #import "Disk.h"
        @interface Cloud : NSObject
        @property Disk *out;
        @end
        @implementation Cloud
        - (void)save {}
        - (void)run:(Disk *)d with:(id)x {
            [self save]; // => Cloud.save
            [d save]; // => Disk.h:Disk.save Disk.m:Disk.save
            d.size = 1; // => Disk.size/write
            [[[Cloud alloc] init] save]; // => Cloud.save
            [self.out save]; // => Disk.h:Disk.save Disk.m:Disk.save
            [x save]; // => Disk.h:Disk.save? Disk.m:Disk.save? Cloud.save?
        }
        @end
    """,
}
CSHARP = {
    "Disk.cs": """
        namespace Shop;
        public partial class Disk {
            public Disk() {}
            public int Size { get; set; }
            public void Save() {}
        }
        public static class Tools {
            public static void Clean() {}
            public static string Shout(this string text) => text;
        }
    """,
    "Disk.More.cs": "namespace Shop;\npartial class Disk { void Flush() { Save(); } } // => Disk.Save\n",
    "Cloud.cs": """
        namespace Shop {
            class Cloud {
                public void Save() {}
                void Flush() { this.Save(); } // => Cloud.Save
            }
            class Other { public static void Clean() {} }
        }
    """,
    "Job.cs": """
        using Shop;
        using static Shop.Tools;
        using Sky = Shop.Cloud;
        class Job {
            Cloud Cloud { get; }
            void Run(Disk d, List<Sky> all, dynamic x, string text) {
                d?.Save(); // => Disk.Save/call
                d.Size = 1; // => Disk.Size/write
                var c = new Cloud();
                c.Save(); // => Cloud.Save
                this.Cloud.Save(); // => Cloud.Save
                foreach (var each in all) each.Save(); // => Cloud.Save
                x.Save(); // => Disk.Save? Cloud.Save?
                text.Shout(); // => Tools.Shout
                Clean(); // => Tools.Clean/call
                Use(Other.Clean); // => Other.Clean/value
                Use(Clean => Clean); // => -Tools.Clean
            }
        }
    """,
}
KOTLIN = {
    "Stores.kt": """
        package shop
        fun clean() {}
        fun String.shout() = this
        class Disk(var size: Int) {
            fun save() {}
            fun flush() { save() } // => Disk.save
        }
        class Cloud {
            fun save() {}
        }
        fun Cloud.flush() { this.save() } // => Cloud.save
    """,
    "Other.kt": "package other\nfun clean() {}\n",
    "Job.kt": """
        package app
        import shop.*
        import other.clean as scrub
        class Job(val out: Disk) {
            fun run(d: Disk?, all: List<Cloud>) {
                d?.save() // => Disk.save/call
                out.size = 1 // => Disk.size/write
                val c = Cloud()
                c.save() // => Cloud.save
                this.out.save() // => Disk.save
                for (each in all) { each.save() } // => Cloud.save
                use { it.save() } // => Disk.save? Cloud.save?
                "a".shout() // => String.shout
                use(::clean) // => Stores.kt:clean/value
                scrub() // => Other.kt:clean/call
            }
            fun hide(clean: Int) { use(clean) } // => -Stores.kt:clean
        }
    """,
}
SCALA = {
    "Stores.scala": """
        package shop
        object Tools { def clean(a: Int) = 1 }
        object Other { def clean(a: Int) = 1 }
        class Disk(var size: Int) {
          def save(): Unit = {}
          def flush() = save() // => Disk.save
        }
        class Cloud {
          def save: Unit = {}
          def flush = this.save // => Cloud.save/call
        }
    """,
    "Job.scala": """
        package app
        import shop._
        import shop.Other.{clean => scrub}
        import shop.Tools.clean
        class Job(val out: Disk) {
          def run(d: Disk, all: List[Cloud]) = {
            d.save() // => Disk.save/call
            use(d.size) // => Disk.size/read
            val c = new Cloud()
            c.save // => Cloud.save
            this.out.save() // => Disk.save
            for (each <- all) each.save // => Cloud.save
            use(x => x.save()) // => Disk.save? Cloud.save?
            all.map(clean) // => Tools.clean/value
            scrub(1) // => Other.clean/call
          }
          def hide(clean: Int) = use(clean) // => -Tools.clean
        }
    """,
}
SWIFT = {
    "Stores.swift": """
        func clean() {}
        class Disk {
            var size: Int = 1
            func save() {}
            func flush() { self.save() } // => Disk.save
        }
        struct Cloud {
            func save() {}
        }
        extension String { func shout() {} }
    """,
    "Job.swift": """
        extension Cloud { func flush() { save() } } // => Cloud.save
        class Job {
            var out: Disk?
            func run(on d: Disk, _ all: [Cloud], text: String) {
                d.save() // => Disk.save/call
                d.size = 1 // => Disk.size/write
                let c = Cloud()
                c.save() // => Cloud.save
                self.out?.save() // => Disk.save
                if let out = out { out.save() } // => Disk.save
                for one in all { one.save() } // => Cloud.save
                use { x in x.save() } // => Disk.save? Cloud.save?
                text.shout() // => String.shout
                use(clean) // => clean/value
                use(clean: 1) // => -clean
            }
            func hide(clean: Int) { use(clean) } // => -clean
        }
    """,
}
PHP = {
    "stores.php": """
        <?php namespace Shop;
        function clean() {}
        class Disk {
            public int $size;
            function save() {}
            function flush() { $this->save(); } // => Disk.save
        }
        class Cloud {
            static function make(): static {}
            function save() {}
            function flush() { self::make()->save(); } // => Cloud.save
        }
    """,
    "other.php": "<?php namespace Other;\nfunction clean() {}\n",
    "job.php": """
        <?php namespace App;
        use Shop\\{Disk, Cloud as Sky};
        use function Shop\\clean;
        class Job {
            function __construct(private Disk $spare) { $this->out = new Sky(); }
            function run(?Disk $d, $x, $clean) {
                $d?->save(); // => Disk.save/call
                $d->size = 1; // => Disk.size/write
                $c = new \\Shop\\Cloud;
                $c->save(); // => Cloud.save
                $this->out->save(); // => Cloud.save
                $this->spare->save(); // => Disk.save
                $x->save(); // => Disk.save? Cloud.save?
                clean(); // => stores.php:clean/call
                \\Other\\clean(); // => other.php:clean
                use_it($clean); // => -stores.php:clean
            }
        }
    """,
}
RUBY = {
    "disk.rb": """
        def clean; end
        module Shop
          class Disk
            attr_accessor :size
            before_save :stamp # => Shop.Disk.stamp/value
            scope :full, -> { all }
            def stamp; end
            def save; end
            def flush
              save # => Shop.Disk.save/call
            end
          end
        end
    """,
    "cloud.rb": """
        class Shop::Cloud
          def save; end
          def flush = self.save # => Shop.Cloud.save
        end
    """,
    "other.rb": "def clean; end\n",
    "job.rb": """
        require_relative "disk"
        module Shop
          class Job
            def initialize
              @out = Disk.new
            end
            def run(x, out)
              c = Shop::Cloud.new
              c.save # => Shop.Cloud.save/call
              @out.save # => Shop.Disk.save
              @out.size = 1 # => Shop.Disk.size/write
              puts @out.size # => Shop.Disk.size/read
              Disk.full # => Shop.Disk.full/call
              x.save # => Shop.Disk.save? Shop.Cloud.save?
              clean # => disk.rb:clean/call
              puts :clean # => -disk.rb:clean
              x.each { |clean| clean } # => -disk.rb:clean
            end
          end
        end
    """,
}
LUA = {
    "shop/disk.lua": """
        local Disk = {}
        function Disk.new() return setmetatable({}, Disk) end
        function Disk:save() end
        function Disk:flush() self:save() end -- => Disk.save
        return Disk
    """,
    "shop/tools.lua": "local function clean() end\nreturn { clean = clean }\n",
    "other.lua": "local function clean() end\nlocal function hidden() end\n",
    "job.lua": """
        local Disk = require("shop.disk")
        local scrub = require("shop.tools").clean
        local Cloud = {}
        function Cloud:save() end
        function Cloud:start() self.out = Disk.new() end
        function Cloud:run(x)
          self:save() -- => Cloud.save/call
          local d = Disk.new()
          d:save() -- => Disk.save
          self.out:save() -- => Disk.save
          x:save() -- => Disk.save? Cloud.save?
          scrub() -- => shop/tools.lua:clean/call
          use(function(scrub) return scrub end) -- => -shop/tools.lua:clean
        end
    """,
}
POWERSHELL = {
    "Stores.ps1": """
        function Clear-Row {}
        class Disk {
            [int]$Size
            Disk() {}
            [void] Save() {}
            [void] Flush() { $this.Save() } # => Disk.Save
        }
        class Cloud {
            [Disk]$Out
            [void] Save() {}
            [void] Flush() { $this.Out.Save() } # => Disk.Save
        }
    """,
    "other.ps1": "function Clear-Row {}\n",
    "job.ps1": """
        . "$PSScriptRoot/Stores.ps1"
        function Start-Run([Disk]$d, $x) {
            $d.Save() # => Disk.Save/call
            $d.Size = 1 # => Disk.Size/write
            $c = [Cloud]::new()
            $c.Save() # => Cloud.Save
            $x.Save() # => Disk.Save? Cloud.Save?
            Clear-Row -Name c # => Stores.ps1:Clear-Row/call
            clear-ROW # => Stores.ps1:Clear-Row/call
            $Other = [cloud]::New()
            $other.SAVE() # => Cloud.Save
        }
    """,
}
BASH = {
    "lib.sh": "LIMIT=1\nclean() { :; }\n",
    "other.sh": "clean() { :; }\n",
    "job.sh": """
        source "$DIR/lib.sh"
        clean now # => lib.sh:clean/call
        echo clean # => -lib.sh:clean
        echo "$LIMIT" # => lib.sh:LIMIT/read
        hide() { local LIMIT=2; echo "$LIMIT"; } # => -lib.sh:LIMIT
    """,
}
TERRAFORM = {
    "a/names.tf": 'locals {\n  region = "eu"\n}\nresource "bucket" "main" {}\nresource "queue" "main" {}\n',
    "b/names.tf": 'variable "region" {}\nresource "bucket" "main" {}\n',
    "a/main.tf": """
        resource "bucket" "logs" {
          a = "in ${local.region}" # => a/names.tf:region/read
          b = bucket.main.id # => a/names.tf:bucket.main
        }
    """,
}
COMPONENTS = {
    "PriceTag.vue": "<template><b /></template>\n<script>\nexport default { props: {} }\n</script>\n",
    "LoadingDots.vue": "<script setup>\nimport a from 'a'\n</script>\n",
    "Cart.vue": """
        <template>
          <PriceTag /> // => PriceTag.vue:PriceTag/call
          <price-tag @click="checkout" /> // => PriceTag.vue:PriceTag Cart.vue:checkout/value
          <loading-dots /> // => LoadingDots
          <i :v="total()" /> // => Cart.vue:total/call
          total() // => -Cart.vue:total
          <i v-for="total in all">{{ total }}</i> // => -Cart.vue:total
        </template>
        <script setup>
        import PriceTag from './PriceTag.vue'
        function checkout() {}
        function total() {}
        </script>
    """,
    "Old.vue": """
        <template><i @click="checkout" /></template> // => Old.vue:checkout
        <template><shop-dots /></template> // => LoadingDots.vue:LoadingDots
        <script>
        import ShopDots from './LoadingDots'
        export default {
          computed: { total() {} },
          methods: {
            checkout() { return this.total }, // => Old.vue:total
          },
        }
        </script>
    """,
    "Menu.svelte": """
        <script>
          const toggle = () => {}
        </script>
        <b on:click={toggle} /> // => toggle/value
        {#each all as toggle}{toggle}{/each} toggle // => -toggle
    """,
    "Counter.razor": """
        <b @onclick="Increment" /> // => Counter.Increment/value
        @code {
            void Increment() {}
        }
    """,
    "Page.razor": "<Counter /> // => Counter/call\n",
}
SQL = {
    "close.sql": "CREATE PROC dbo.close_month AS -- => -close_month\nGO\nEXEC dbo.close_month -- => close_month/call\n",
    "year.sql": "CREATE PROC RollYear AS\nGO\nEXEC [dbo].[Close_Month] -- => close_month/call\n"
    "exec rollyear -- => RollYear/call\n",
}
PROGRAMS = (RUST, C, CPP, OBJECTIVE_C, CSHARP, KOTLIN, SCALA, SWIFT, PHP, RUBY, LUA, POWERSHELL, BASH, TERRAFORM)


def test_one_line_bodies_in_kotlin_and_uses_inside_a_parse_error():
    kotlin = """
        class Disk { fun save() {} }
        class Cloud { companion object { const val S = "a }" }; fun save() {} }
        fun run(d: Disk) { d.save() } // => Disk.save
    """
    assert wrong_lines({"a.kt": kotlin}) == []
    assert wrong_lines({"a.kt": "class Disk {fun save() {}}\nfun run(d: Disk) {d.save()} // => Disk.save"}) == []
    broken = {"a.kt": kotlin, "b.kt": "class Odd { fun a() {} fun b() {} )\nfun go() { x.save() }\n"}
    assert wrong_lines(broken | {"b.kt": broken["b.kt"].rstrip() + " // => Disk.save? Cloud.save?"}) == []


def test_every_grammar_has_a_program():
    in_test_languages = {"python", "javascript", "typescript", "tsx", "go", "java"}
    assert {language_of([*sources][-1]) for sources in PROGRAMS} == set(GRAMMARS) - in_test_languages


@pytest.mark.parametrize("sources", [*PROGRAMS, COMPONENTS, SQL], ids=lambda sources: [*sources][-1])
def test_each_use_is_a_reference_to_what_it_means_and_to_nothing_else(sources):
    assert wrong_lines(sources) == []


HEIRS = {
    "rs": "trait Disk {}\nstruct Ssd;\nimpl Disk for Ssd {}",
    "cpp": "class Disk {};\nclass Ssd : public Disk {};",
    "m": "@interface Disk\n@end\n@interface Ssd : Disk\n@end",
    "cs": "interface Disk {}\nclass Ssd : Disk {}",
    "kt": "open class Disk\nclass Ssd : Disk()\n",
    "scala": "trait Disk\nclass Ssd extends Disk",
    "swift": "protocol Disk {}\nstruct Ssd {}\nextension Ssd: Disk {}",
    "php": "<?php interface Disk {}\nclass Ssd implements Disk {}",
    "rb": "class Disk; end\nclass Ssd < Disk; end",
    "ps1": "class Disk {}\nclass Ssd : Disk {}",
}


@pytest.mark.parametrize("extension", HEIRS)
def test_a_type_knows_its_supertypes_and_subtypes(extension):
    resolver = resolver_for({f"a.{extension}": HEIRS[extension]})
    disk, ssd = labelled(resolver)
    assert subtypes_of(resolver, disk) == [ssd]
    assert [each.entity for each in supertypes_of(resolver, ssd)] == [disk]


@given(st.sampled_from([*PROGRAMS, COMPONENTS]), st.data())
def test_a_damaged_file_costs_only_certainty(sources, data):
    path = data.draw(st.sampled_from([*sources]))
    start, end = (data.draw(st.integers(0, len(sources[path]))) for _ in range(2))
    resolver = resolver_for(sources | {path: sources[path][:start] + sources[path][end:]})
    for entity in labelled(resolver):
        sites = sites_of(resolver, [entity])
        assert not {site[:2] for site in sites.certain} & {site[:2] for site in unresolved_sites(resolver, [entity])}


def test_a_namespace_is_no_files_credit_and_a_body_does_not_override_its_prototype(cli, tmp_path):
    app = cli.at(commit(tmp_path / "app", {path: dedent(text) for path, text in (CPP | RUBY).items()}))
    used = app.run("map").stdout.partition("Layout")[0]
    assert "disk.rb: Disk" in used and "Shop" not in used and "shop" not in used
    assert "Overrid" not in app.run("symbol", "stores.cpp:Disk.save").stdout
