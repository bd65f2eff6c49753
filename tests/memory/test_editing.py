from dataclasses import replace

from pgrecall.memory.records import Memory, as_json, memory_from_json
from pgrecall.memory.scopes import writing
from pgrecall.memory.store import add_memories, find_memory


def test_an_edit_is_searchable_and_keeps_the_earlier_values(app, notebook):
    memory_id = notebook.save("The logo is blue on Safari", tags=("brand",)).memory.id
    app.run("memory", "edit", memory_id[:5], "The icon is green", "--category", "convention")
    app.run("memory", "pin", memory_id)
    assert notebook.texts("logo") == notebook.texts("safari") == notebook.texts("icon", category="fact") == []
    assert notebook.texts("icon", category="convention", tags=("brand",)) == ["The icon is green"]
    history = app.json("memory", "history", memory_id)["history"]
    assert [event["action"] for event in history] == ["edited", "pinned"]
    assert (history[0]["before"]["content"], history[0]["before"]["category"]) == ("The logo is blue on Safari", "fact")
    assert "content was 'The logo is blue on Safari'" in app.run("memory", "history", memory_id).stdout


def test_forgetting_can_be_undone(app, notebook):
    saved = notebook.save("The logo is blue", pinned=True, days_ago=9).memory
    app.run("memory", "forget", saved.short_id, "--reason", "rebrand")
    assert (notebook.texts("logo"), notebook.texts(), notebook.texts(state="forgotten")) == ([], [], [saved.content])
    assert "already forgotten" in app.error("memory", "forget", saved.id)
    assert "Restore it first" in app.error("memory", "pin", saved.id)
    app.run("memory", "restore", saved.short_id)
    (hit,) = notebook.find("logo").hits
    assert replace(hit.memory, updated_at=saved.updated_at) == saved
    assert "nothing to restore" in app.error("memory", "restore", saved.id)


def test_an_expired_memory_is_hidden_until_restored(app, notebook):
    saved = notebook.save("The freeze lasts a week", days_ago=8, expires="7d").memory
    assert notebook.texts("freeze") == notebook.texts() == []
    assert app.json("memory", "stats")["projects"][0]["expired"] == 1
    app.run("memory", "restore", saved.id)
    assert notebook.texts("freeze") == [saved.content]


def test_an_ambiguous_or_unknown_id_changes_nothing_and_lists_valid_ones(app, notebook):
    project = notebook.context().ensure_project()
    with writing(notebook.db, project) as locked:
        twins = [Memory(f"Note {digit}", project, "abcd" + digit * 28) for digit in "12"]
        add_memories(notebook.db, locked[project], twins)
    assert "abcd111111, abcd222222" in app.error("memory", "forget", "ABCD")
    assert "abcd1111 (Note 1)" in app.error("memory", "forget", "ffff")
    assert len(notebook.texts()) == 2


def test_a_memory_moves_to_the_globals_and_back(app, notebook):
    memory_id = notebook.save("Sign every commit").memory.id
    notebook.save("Another note", project="other")
    app.run("memory", "edit", memory_id, "--global")
    assert notebook.texts("sign", project="other") == ["Sign every commit"]
    app.run("memory", "edit", memory_id, "--no-global")
    assert (notebook.texts("sign", project="other"), notebook.texts("sign")) == ([], ["Sign every commit"])


def test_a_memory_survives_the_database_and_json_unchanged(notebook):
    saved = notebook.save('Quote " and \\ and %(x)s; DROP TABLE memories', expires="2w", context="a review").memory
    assert find_memory(notebook.db, saved.id) == memory_from_json(as_json(saved)) == saved


def test_the_history_reads_as_words(app, notebook):
    memory_id = notebook.save("The logo is blue", tags=("brand", "web")).memory.id
    app.run("memory", "edit", memory_id, "--tag", "print")
    app.run("memory", "pin", memory_id)
    edited, pinned = app.run("memory", "history", memory_id).stdout.splitlines()[-2:]
    assert edited.endswith(". tags were brand, web") and pinned.endswith(f" pinned by {notebook.db.role}")


def test_dates_are_shown_in_the_readers_time_zone(product, tmp_path):
    (tmp_path / "notes.jsonl").write_text('{"content": "Prices are cents", "created_at": "2026-06-15T20:30:00Z"}')
    product.run("memory", "import", "notes.jsonl")
    assert "[fact, 2026-06-16]" in product.using(TZ="NZST-12").run("memory", "list").stdout
