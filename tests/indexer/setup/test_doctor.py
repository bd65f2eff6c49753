import json
import shutil
import sysconfig

import pytest

from pgrecall import config
from pgrecall.base.locks import locked
from pgrecall.indexer.pipeline.run import checkout_lock
from pgrecall.indexer.setup.doctor.settings import shown_settings
from pgrecall.indexer.setup.doctor.storage import check_pgvector
from pgrecall.indexer.setup.launch import Launch
from pgrecall.projects.identity import locate
from tests.support.embedding_server import KEY, PROVIDERS, EmbeddingServer
from tests.support.product import BIN
from tests.support.repositories import write


def checks(user, wanted, status=0, before=()):
    """By name, those with the wanted status."""
    report = user.json(*before, "doctor", status=status)
    assert report["ok"] is (status == 0)
    assert all(check["fix"] for check in report["checks"] if check["status"] in ("failed", "warning"))
    return {check["name"]: check for check in report["checks"] if check["status"] == wanted}


def test_all_is_well_after_init(user, home, shop):
    (home / ".claude").mkdir()
    assert checks(user, "failed", 1)["clients"]["fix"] == "Run `pgrecall init`."
    user.run("init", "--yes")
    user.run("index")
    wanted = {"database", "embedder", "index", "claude-code", "permissions", "session-hook", "git-hooks"}
    assert wanted <= set(checks(user, "ok"))
    write(shop, {"new.py": ""})
    assert "behind the disk" in checks(user, "warning")["index"]["detail"]


def test_missing_vectors_are_a_warning_only_while_nobody_makes_them(user, shop):
    local = user.using(PGRECALL_EMBEDDER="local")
    local.run("index")
    with local.connect() as db:
        db.connection.execute("UPDATE pgrecall.checkouts SET embedded = 0")
        checkout = locate(db, local.settings, shop).checkout
    assert "still lacks" in checks(local, "warning")["index"]["detail"]
    with locked(checkout_lock(local.settings, checkout, "vectors")):
        assert "being made" in checks(local, "ok")["index"]["detail"]


def test_a_program_that_has_moved_fails_until_init_repairs_it(user, home, tmp_path, monkeypatch):
    (old := tmp_path / "old bin").mkdir()
    for name in ("pgrecall", "pgrecall-mcp"):
        shutil.copy(BIN / name, old)
    env_file = write(home, {"team.env": ""}) / "team.env"
    with monkeypatch.context() as patch:
        patch.setattr(sysconfig, "get_path", lambda *_: str(old))
        user.run("--env-file", env_file, "init", "--yes", "--client", "claude-code", "--client", "codex")
    shutil.rmtree(old)
    failed = checks(user, "failed", 1)
    assert set(failed) == {"claude-code", "codex", "session-hook", "recall-hooks", "git-hooks"}
    assert "SessionStart hook" in failed["session-hook"]["detail"] and str(old) in failed["session-hook"]["detail"]
    assert "team.env" in failed["session-hook"]["fix"]
    user.run("--env-file", env_file, "init")
    assert "session-hook" in checks(user, "ok", before=("--env-file", env_file))
    assert "other settings" in checks(user, "warning")["claude-code"]["detail"]
    assert len(json.loads((home / ".claude/settings.json").read_text())["hooks"]["SessionStart"]) == 1


def test_a_script_whose_environment_was_moved_cannot_start(tmp_path):
    for header in ("#!/gone/python\n", '#!/bin/sh\n\'\'\'exec\' "/gone/python" "$0" "$@"\n'):
        (write(tmp_path, {"pgrecall": header}) / "pgrecall").chmod(0o755)
        assert "needs /gone/python" in Launch(str(tmp_path / "pgrecall")).fault()


def test_what_has_been_taken_out_since_init_fails(user, home, shop):
    user.run("init", "--yes")
    write(home, {".claude/settings.json": "{}"})
    (shop / ".git/hooks/post-merge").unlink()
    assert set(checks(user, "failed", 1)) == {"permissions", "session-hook", "git-hooks"}


def test_a_broken_settings_file_or_database_is_a_failure_and_the_rest_is_still_checked(user, home, tmp_path):
    user.run("init", "--skip", "index")
    unreachable = user.using(PGRECALL_DATABASE_URL=f"postgresql://me:hunter2@/db?host={tmp_path}")
    assert "PGRECALL_DATABASE_URL" in checks(unreachable, "failed", 1)["database"]["fix"]
    assert "hunter2" not in unreachable.run("doctor", status=1).stdout
    write(user.settings.data_dir, {"config.toml": "watch = = 1"})
    assert "not valid TOML" in checks(user, "failed", 1)["settings"]["detail"]
    assert "session-hook" in checks(user, "ok", 1)


def test_each_layer_is_named_as_the_source_and_misspellings_are_reported(user, shop, home, monkeypatch):
    folder = user.settings.data_dir
    monkeypatch.setattr(config, "SYSTEM_CONFIG", write(home, {"etc.toml": "language = 'zh'"}) / "etc.toml")
    monkeypatch.setattr(config, "CLONE", home)
    write(folder, {"config.toml": "keep_unused_days = 3\nmax_tokens = 200\nembeder = 'none'"})
    write(shop, {".pgrecall/config.toml": "max_tokens = 300", ".pgrecall/config.local.toml": "max_file_size = 9"})
    write(home, {"my.env": "PGRECALL_LLM_KEY=hunter2"})
    layered = user.using(PGRECALL_ISOLATED=0, PGRECALL_EMBEDER="x")
    report = layered.json("--env-file", home / "my.env", "doctor")
    assert {(each["name"], each["value"], each["source"]) for each in report["settings"] if each["value"]} >= {
        ("language", "zh", str(home / "etc.toml")),
        ("keep_unused_days", 3, str(folder / "config.toml")),
        ("max_tokens", 300, str(shop / ".pgrecall/config.toml")),
        ("max_file_size", 9, str(shop / ".pgrecall/config.local.toml")),
        ("llm_key", "***", str(home / "my.env")),
        ("embedder", "none", "environment"),
        ("audit_stale_days", 90, "default"),
    }
    shown = layered.run("--env-file", home / "my.env", "doctor").stdout
    assert "'embeder'" in shown and "PGRECALL_EMBEDER. Closest: PGRECALL_EMBEDDER" in shown and "hunter2" not in shown


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://me:hunter2@db.example:5432/app", "postgresql://***@db.example:5432/…"),
        ("postgresql://db.example/app?password=hunter2", "postgresql://db.example/…"),
        ("postgresql://me:hun/ter@2@db.example/app", "***"),
        ("postgresql://db.example/app?password=hunter@2", "***"),
    ],
)
def test_a_url_shows_only_its_host(tmp_path, url, shown):
    settings = config.Settings(tmp_path, tmp_path, database_url=url)
    assert [each.value for each in shown_settings(settings) if each.name == "database_url"] == [shown]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_embedder_is_tried_and_only_a_free_one_is_asked_for_a_vector(user, provider):
    with EmbeddingServer(provider, key=KEY) as server:
        configured = user.using(**server.environ)
        assert "embedder" in checks(configured, "ok")
        assert len(server.requests) == (provider == "ollama")
        server.key = "another"
        assert "401" in checks(configured, "failed", 1)["embedder"]["detail"]


def test_a_damaged_transcript_is_counted(user, home):
    turn = {"type": "user", "uuid": "u", "sessionId": "s", "message": {"role": "user", "content": "hello"}}
    write(home, {".claude/projects/-w/s.jsonl": f"{json.dumps(turn)}\n{{broken\n{json.dumps(turn)}\n"})
    user = user.using(PGRECALL_REMOTE_TRANSCRIPTS="true")
    user.run("init", "--skip", "index")
    assert "claude-code is not synced yet: 1 source" in checks(user, "ok")["transcripts"]["detail"]
    user.run("sessions", "sync")
    assert "1 damaged line" in checks(user, "warning")["transcripts"]["detail"]


def test_pgvector_is_judged_by_its_version():
    statuses = [check_pgvector(version, embedded=False).status for version in ("0.7.4", "0.8.3", "0.8.4", "0.10.0")]
    assert statuses == ["failed", "warning", "ok", "ok"]
