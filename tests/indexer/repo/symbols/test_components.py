import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgrecall.code.languages import component_name
from pgrecall.indexer.repo.symbols.components import as_code
from pgrecall.indexer.repo.symbols.extract import extract, prepared
from pgrecall.indexer.repo.symbols.trees import read_tree
from tests.indexer.repo.symbols.test_extract import outline
from tests.support.repositories import commit

VUE = """\
<template>
  <!-- <Old :a="total()" /> -->
  <li :key="row.id"
      v-for="(row, i) in rows()" title="total() @a='total()'" @click="a = 1; save()">
    total() {{ a < total() }} <br>
    <PriceTag #default="{ x }" :v="{ a: total() }"><price-tag :broken="f(" /></PriceTag>
  </li>
</template>
<script setup lang="ts" generic="T extends A<B>">
function total() {}
</script>
<style>a { b: total() }</style>
"""
SVELTE = """\
<script>
  function total() {}
</script>
<!-- {total()} -->
{#each rows() as { id }, i (id)} it's total()
  <PriceTag title="a {total()}" on:click={() => save({ a: "}" })} {...rest} />
{:else}{@const b = total()}
{/each}
{#snippet row(a)}{@html a}{/snippet}
"""
RAZOR = """\
@inject Cart Cart
@* @total() *@ me@total.org
@foreach (var row in rows()) {
  <PriceTag Value="@total()" @onclick="() => save()" />
}
@code {
    private int count = 0;
    int total() { return "}".Length; }
}
"""
COMPONENTS = {"vue": VUE, "svelte": SVELTE, "razor": RAZOR}


@pytest.mark.parametrize(
    ("language", "definitions", "uses"),
    [
        ("vue", "class Bill 1-12, function total 10-10", [[5, 6], [4], [4], [6]]),
        ("svelte", "class Bill 1-9, function total 2-2, function row 9-9", [[6, 7], [5], [6], [6]]),
        (
            "razor",
            "class Bill 1-9, variable Bill.Cart 1-1, variable Bill.count 7-7, method Bill.total 8-8",
            [[4], [3], [4], [4]],
        ),
    ],
)
def test_a_template_uses_names_only_in_its_code_and_tags(language, definitions, uses):
    text = COMPONENTS[language]
    references = extract(text, language, "Bill").references
    source, _, grammar = prepared(text, language, "Bill")
    assert outline(text, language, component="Bill") == definitions
    assert [sorted({*references[name]}) for name in ("total", "rows", "save", "PriceTag")] == uses
    assert read_tree(source, grammar).errors == []


@given(st.sampled_from([*COMPONENTS]), st.data())
def test_a_damaged_template_moves_no_line(language, data):
    text = COMPONENTS[language]
    start, end = sorted(data.draw(st.integers(0, len(text))) for _ in range(2))
    text = text[:start] + data.draw(st.text("\n \"'<>(){}@#/", max_size=6)) + text[end:]
    lines = text.split("\n")
    for number, line in enumerate(as_code(text, language, "Bill").split("\n")):
        assert "function total" not in line or "function total" in lines[number]


def test_a_component_is_named_by_its_file():
    paths = ("a/price-tag.vue", "PriceTag/index.vue", "PriceTag.client.svelte", "+page.svelte", "PriceTag.ts")
    assert [component_name(path) for path in paths] == ["PriceTag"] * 3 + [""] * 2


def test_two_files_of_one_text_define_two_components_and_a_dot_m_file_is_told_by_its_text(cli, tmp_path):
    files = {"One.vue": VUE, "Two.vue": VUE, "wave.m": "function y = wave(x)\n", "lamp.m": "void lamp() {}\n"}
    app = cli.at(commit(tmp_path / "app", files))
    for name, path in {"One": "One.vue", "Two": "Two.vue", "wave": "wave.m", "lamp": "lamp.m"}.items():
        assert [found["path"] for found in app.json("symbol", name)["definitions"]] == [path]
