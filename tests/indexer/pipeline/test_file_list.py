import json
import os
import random
from dataclasses import replace

import pytest

from pgrecall.indexer.pipeline import segments
from pgrecall.indexer.repo.selection import read_source
from tests.support.repositories import commit, git, write

FILES = {"billing.py": "def charge_card():\n    pass\n", "mail.py": "def send_letter():\n    pass\n"}


def work(report):
    return tuple(report[key] for key in ("changed", "removed", "parsed", "embedded"))


def chunks(cli, project):
    query = "SELECT file_path, start_line, end_line, content FROM pgrecall.code_chunks WHERE project = %s ORDER BY 1, 2"
    return cli.sql(query, project)


@pytest.fixture
def app(cli, mistral, tmp_path):
    app = cli.at(commit(tmp_path / "app", FILES)).using(**mistral.environ)
    assert work(app.json("index")) == (2, 0, 2, 2)
    return app


def test_a_second_run_touches_only_what_changed(app):
    assert work(app.json("index")) == (0, 0, 0, 0)
    os.utime(app.cwd / "mail.py")
    assert work(app.json("index")) == (0, 0, 0, 0)
    write(app.cwd, {"billing.py": "def refund_money():\n    pass\n"})
    (app.cwd / "mail.py").unlink()
    assert work(app.json("index")) == (1, 1, 1, 1)
    assert chunks(app, "app") == [("billing.py", 1, 2, "def refund_money():\n    pass")]


def test_an_edit_that_keeps_size_and_time_is_seen(app):
    before = (app.cwd / "mail.py").stat()
    write(app.cwd, {"mail.py": FILES["mail.py"].replace("letter", "parcel")})
    os.utime(app.cwd / "mail.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert work(app.json("index")) == (1, 0, 1, 1)


def test_a_rename_is_embedded_under_its_new_path_but_not_parsed(app, mistral):
    git(app.cwd, "mv", "mail.py", "post.py")
    assert work(app.json("index")) == (1, 1, 0, 1)
    assert mistral.inputs[-1].startswith("post.py\n")
    assert app.paths("send_letter")[0] == "post.py"


def test_only_the_edited_window_of_a_long_file_is_embedded(app):
    text = "".join(f"step_{number} = {number}\n" for number in range(200))
    write(app.cwd, {"steps.py": text})
    assert app.json("index")["embedded"] == 3
    write(app.cwd, {"steps.py": text.replace("step_199", "final")})
    assert app.json("index")["embedded"] == 1


def test_switching_branch_and_back_parses_and_embeds_nothing_twice(app):
    git(app.cwd, "switch", "-c", "feature")
    commit(app.cwd, {"mail.py": "def launch_pigeon():\n    pass\n"})
    assert work(app.json("index")) == (1, 0, 1, 1)
    keywords = app.using(PGRECALL_EMBEDDER="none")
    for branch, present, absent in (("main", "letter", "pigeon"), ("feature", "pigeon", "letter")):
        git(app.cwd, "switch", branch)
        report = app.json("index")
        assert (work(report), report["pending"]) == ((1, 0, 0, 0), 0)
        assert (keywords.paths(present), keywords.paths(absent)) == (["mail.py"], [])


def test_many_edits_and_merges_answer_like_a_fresh_index(cli, tmp_path):
    chance, words = random.Random(1), ["apple", "birch", "cedar", "daisy", "elder", "fennel"]
    app = cli.at(commit(tmp_path / "app", {}))
    for step in range(2 * segments.MERGE_WIDTH + 2):
        text = "".join(f"def {'_'.join(chance.sample(words, 2))}(): pass\n" for _ in range(chance.randint(1, 100)))
        commit(app.cwd, {f"m{chance.randrange(5)}.py": text}) if step % 3 == 0 else write(app.cwd, {"m0.py": text})
        app.run("index")
    assert app.count("segments") < app.count("contents")
    fresh = cli.at(write(tmp_path / "fresh", {file.name: file.read_text() for file in app.cwd.glob("*.py")}))
    fresh.run("index")
    assert chunks(cli, "app") == chunks(cli, "fresh")
    for query in ("apple", "birch_cedar", "daisy elder fennel"):
        old, new = ([hit | {"project": ""} for hit in each.json("search", query)["hits"]] for each in (app, fresh))
        assert old and old == new


def test_clear_reuses_vectors_and_collects_the_old_rows(app):
    tables = ("contents", "windows", "symbols", "segments", "postings", "window_vectors", "files")
    before = [app.count(table) for table in tables]
    write(app.cwd, {"draft.py": "draft = 1\n"})
    app.run("index")
    (app.cwd / "draft.py").unlink()
    for _ in range(2):
        report = app.json("index", "--clear")
        assert (report["parsed"], report["embedded"], report["pending"]) == (2, 0, 0)
        assert [app.count(table) for table in tables] == before
    assert app.paths("charge_card")[0] == "billing.py"


def test_another_worktree_follows_a_clear_without_embedding(app, mistral, tmp_path):
    git(app.cwd, "worktree", "add", tmp_path / "side")
    side = app.at(write(tmp_path / "side", {"side.py": "side = 1\n"}))
    side.run("index")
    app.run("index", "--clear")
    report = side.json("index")
    assert (report["parsed"], report["embedded"], report["pending"], app.count("contents")) == (1, 0, 0, 3)


def test_awkward_files_are_decoded_or_skipped_with_a_reason(cli, tmp_path):
    cells = [{"cell_type": "code", "source": ["walrus = '\ud800\0'"], "outputs": [{"text": ["narwhal"]}]}]
    findable = {
        "src/build/steps.py": ("alpaca", "alpaca = 1\n"),
        "Dockerfile": ("bison", "FROM bison\n"),
        "deploy": ("camel", "#!/bin/sh\necho camel\n"),
        "study.ipynb": ("walrus", json.dumps({"cells": cells, "nbformat": 4})),
        "文档/说明.py": ("数据库连接", "# 初始化数据库连接池\n"),
        "codes.py": ("40412", "MISSING = 40412\n"),
        "core.py": ("step_5999", "".join(f"def step_{n}(a):\n    return a\n" for n in range(6000))),
    }
    third_line = "# é\n\n{} = 1\n".format
    encoded = {
        "dingo": third_line("dingo").encode("utf-16"),
        "egret": third_line("egret").encode("utf-8-sig"),
        "ferret": third_line("ferret").encode("latin-1"),
        "gecko": third_line("gecko").replace("\n", "\r\n"),
        "heron": third_line("heron") + "# a stray \0 in an otherwise ordinary line of text\n" + "pass\n" * 40,
    }
    skipped = {"app.js": "var a=1;" * 40_000, "poetry.lock": "x\n", "image.c": bytes(range(256)) * 8}
    folder = write(tmp_path / "app", {path: text for path, (_, text) in findable.items()} | skipped)
    write(folder, {f"e{number}.py": text for number, text in enumerate(encoded.values())} | {"empty.py": ""})
    links = {"dangling.py": "nowhere", "loop.py": "loop.py", "out.py": write(tmp_path, {"o.py": "o"}) / "o.py"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    app = cli.at(commit(folder, {}))

    assert {skip["path"] for skip in app.json("index")["skipped"] if skip["reason"]} == {*skipped, *links}
    for path, (query, _) in findable.items():
        assert app.paths(query)[0] == path
    assert app.paths("narwhal") == []
    for word in encoded:
        (hit,) = app.json("search", word)["hits"]
        assert hit["text"].split("\n")[3 - hit["start_line"]] == f"{word} = 1"


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="other systems refuse such names")
def test_a_name_that_postgres_cannot_store_does_not_stop_the_run(cli, tmp_path):
    chance = random.Random(1)
    deep = "/".join(chance.randbytes(100).hex() for _ in range(16))
    names = [f"{deep}/a.py", f"{deep}/b.py", os.fsdecode(b"caf\xe9.py")]
    app = cli.at(commit(tmp_path / "app", dict.fromkeys([*names, "good.py"], "okapi = 1\n")))
    assert len(app.json("index")["skipped"]) == 3
    assert app.paths("okapi") == ["good.py"]


def test_secrets_are_neither_stored_nor_sent(app, mistral):
    secret = "Zq8vB3nK7xW2mR9tY4cL6pD1sF5gH0jA2eU7"
    files = {".env": f"TOKEN={secret}\n", "tls.pem": secret, "settings.py": f'"""Options."""\nAPI_KEY = "{secret}"\n'}
    commit(app.cwd, files)
    git(app.cwd, "remote", "add", "origin", f"https://me:{secret}@example.invalid/team/app.git")
    assert [skip["path"] for skip in app.json("index")["skipped"]] == [".env", "tls.pem"]
    tables = app.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'pgrecall'")
    everything = repr([mistral.inputs, *(app.sql(f"SELECT * FROM pgrecall.{table}") for (table,) in tables)]).lower()
    assert "api_key" in everything
    assert secret[:12].lower() not in everything and mistral.key not in everything
    assert app.using(PGRECALL_EMBEDDER="none").paths(secret) == []


PAY = 'int refund(void) {\n    /* 计算退款金额 */\n    return puts("退款");\n}\n'


def states(app):
    return [cited["state"] for memory in app.json("memory", "list")["memories"] for cited in memory["citations"]]


def test_files_that_are_not_unicode_are_named_until_the_encoding_is_set_and_then_read_again(cli, tmp_path):
    files = {"pay.c": PAY.encode("gbk"), "utf8.c": "/* 总价 */\n", "wide.c": "/* 库存 */\n".encode("utf-16")}
    app = cli.at(commit(tmp_path / "app", files))
    assert app.paths("退款") == []
    app.run("memory", "save", "It rounds down", "--cite", "pay.c:refund")
    assert app.json("index")["may_be_garbled"] == ["pay.c"]
    assert "Not Unicode, so perhaps misread: pay.c. Set `encoding`" in app.run("index").stderr

    write(app.cwd, {".pgrecall/config.toml": 'encoding = "gbk"\n'})
    assert "计算退款金额" in app.run("search", "退款").stdout
    assert (app.paths("总价"), app.paths("库存"), app.json("index")["notes"]) == (["utf8.c"], ["wide.c"], [])
    assert states(app) == ["intact"]
    assert "Neither Unicode nor ascii" in app.using(PGRECALL_ENCODING="ascii").run("index").stderr


def test_imports_and_checks_against_the_disk_use_the_encoding_too(cli, tmp_path):
    app = cli.at(commit(tmp_path / "app", {"pay.c": PAY.encode("gbk")}))
    notes = {"notes/a.md": "退款要四舍五入\n", "more.jsonl": '{"content": "库存每晚同步"}\n'}
    write(tmp_path, {name: text.encode("gbk") for name, text in notes.items()})
    for given in (tmp_path / "notes", tmp_path / "more.jsonl"):
        guessed = app.run("memory", "import", given, "--dry-run")
        assert "Not Unicode" in guessed.stdout + guessed.stderr
        app.using(PGRECALL_ENCODING="gbk").run("memory", "import", given)
    app = app.using(PGRECALL_ENCODING="gbk")
    app.run("index")
    app.run("memory", "save", "It rounds down", "--cite", "pay.c:refund")
    (app.cwd / "pay.c").touch()
    context = app.run("context").stdout
    assert "四舍五入" in context and "每晚同步" in context and "STALE" not in context


def test_a_name_is_the_same_whether_or_not_its_accents_are_composed(cli, tmp_path):
    stored, typed = "caf\u00e9/de\u0301ja\u0300/re\u0301sume\u0301.py", "caf\u00e9/d\u00e9j\u00e0/r\u00e9sum\u00e9.py"
    app = cli.at(commit(tmp_path / "app", {stored: "def walrus():\n    pass\n", "other.py": "walrus()\n"}))
    folder, _, name = typed.rpartition("/")
    assert "walrus" in app.run("summary", typed).stdout and "1 file" in app.run("map", folder).stdout
    assert [app.paths("walrus", "--include", pattern) for pattern in (typed, name, folder)] == [[stored]] * 3
    for number, words in enumerate([("--cite", typed), ("--cite", f"{name}:walrus"), (f"See {name}",)]):
        saved = app.json("memory", "save", f"Note {number}.", *words)
        assert [cited.partition(":")[0] for cited in saved["citations"]] == [stored]


def test_a_new_reader_rebuilds_without_paying_again_or_making_a_citation_stale(cli, mistral, tmp_path, monkeypatch):
    files = {"db.py": PAY, "conf.py": "def connect():\n    return login('made-up')\n\ndef other():\n    return 1\n"}
    app = cli.using(**mistral.environ).at(commit(tmp_path / "app", files | {"steps.sql": "SELECT 1;\n"}))
    app.run("index")
    for text, cited in {"It is slow": "conf.py:connect", "Unused": "conf.py:other", "Run once": "steps.sql"}.items():
        app.run("memory", "save", text, "--cite", cited)
    (app.cwd / "steps.sql").rename(app.cwd / "moved.sql")
    write(app.cwd, {"conf.py": files["conf.py"].replace("return 1", "return 2")})
    commit(app.cwd, {})
    app.run("index")
    assert sorted(states(app)) == ["changed", "intact", "moved"]
    sent = len(mistral.inputs)

    def redacting(*arguments):
        source = read_source(*arguments)
        return replace(source, text=source.text.replace("made-up", "[REDACTED]"))

    monkeypatch.setattr("pgrecall.indexer.pipeline.scan.READER_VERSION", 1000)
    monkeypatch.setattr("pgrecall.indexer.pipeline.contents.read_source", redacting)
    assert app.json("index")["parsed"] == 3
    assert [text.partition("\n")[0] for text in mistral.inputs[sent:]] == ["conf.py"]
    assert sorted(states(app)) == ["changed", "intact", "intact"]
    assert app.sql("SELECT FROM pgrecall.windows WHERE text ~ 'made-up'") == []


def test_a_citation_survives_a_reader_that_names_or_bounds_its_definition_differently(cli, tmp_path, monkeypatch):
    text = "function area(a: A): B\nfunction area(a) {\n}\nit('runs', () => {\nfunction spy() {}\n})\n"
    app = cli.at(commit(tmp_path / "app", {"a.ts": text}))
    with monkeypatch.context() as earlier:
        earlier.setattr("pgrecall.indexer.pipeline.scan.READER_VERSION", 0)
        earlier.setattr(
            "pgrecall.indexer.pipeline.contents.read_source",
            lambda *given: replace(read_source(*given), language="any"),
        )
        app.run("index")
        for name in ("area", "spy"):
            app.run("memory", "save", f"Mind the {name}", "--cite", f"a.ts:{name}")
    (app.cwd / "a.ts").touch()
    app.run("index")
    assert states(app) == ["intact", "intact"]
    write(app.cwd, {"a.ts": text.replace("spy() {}", "spy() { go() }")})
    app.run("index")
    assert sorted(states(app)) == ["changed", "intact"]
