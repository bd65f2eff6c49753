import os
import subprocess
from contextlib import suppress

import pytest
from click.testing import CliRunner

from pgrecall.indexer.commands import root
from tests.support.product import BIN
from tests.support.repositories import commit, write


@pytest.fixture
def app(cli, tmp_path):
    return cli.at(commit(tmp_path / "app", {"core.py": "def walrus(): pass\n"}))


def test_bad_input_gets_one_line_with_its_cause(app):
    app.run("index")
    for arguments, expected in {
        ("index", "missing"): "missing does not exist",
        ("index", "core.py"): "is not a folder",
        ("index", "--reembed"): "needs an embedder",
        ("search", "x", "-p", "apq"): "Closest: app",
        ("remove", "apq"): "Closest: app",
        ("summary", "cor.py"): "core.py",
        ("map", "nowhere"): "nowhere",
        ("--env-file", "missing.env", "list"): "missing.env does not exist",
    }.items():
        assert expected in app.error(*arguments)
    for arguments, expected in {
        ("index", "-p", " "): "can't be a project name",
        ("index", "-p", "caf\udce9"): "can't be a project name",
        ("search", "x", "--language", "pithon"): "Unknown language",
        ("sessions", "list", "--since", "soonish"): "is not a time",
        ("sessions", "show", "abcd", "--role", "boss"): "is not a role",
    }.items():
        assert expected in app.error(*arguments, status=2)
    assert "PGRECALL_EMBEDDER is 'mistrel'" in app.using(PGRECALL_EMBEDDER="mistrel").error("list")
    assert "core.py" in app.using(PGRECALL_HOME=app.cwd / "core.py").error("list")


def test_a_usage_error_exits_2_and_no_match_exits_0(app):
    for arguments in (
        ("frobnicate",),
        ("search",),
        ("search", "x", "--limit", "0"),
        ("search", "x", "--all", "-p", "app"),
        ("index", "a", "--path", "b"),
        ("index", "--path", ""),
        ("index", "-e", "src/*.py"),
        ("index", "--max-file-size", "9" * 400),
    ):
        assert app.run(*arguments, status=2).stdout == ""
    assert app.run("search", "zzyzx").stdout == "No matches.\n"


def test_every_command_prints_one_json_object(app):
    assert app.json("index").keys() >= {"project", "files", "changed", "removed", "embedded", "pending", "skipped"}
    (hit,) = app.json("search", "-", stdin="walrus")["hits"]
    assert hit.keys() >= {"project", "path", "start_line", "end_line", "symbol", "score", "text"}
    for command in ("list", "map", "summary core.py", "symbol walrus", "db status", "db schema", "version"):
        assert app.json(*command.split())
    quiet = app.run("index", "--quiet", "--clear")
    assert (quiet.stdout, quiet.stderr) == ("", "")


def test_an_unreadable_file_is_skipped_and_read_once_it_is_readable(app, monkeypatch):
    def refusing(path, *arguments, real=os.open, **options):
        if path == "locked.py":
            raise PermissionError(13, "Permission denied")
        return real(path, *arguments, **options)

    write(app.cwd, {"locked.py": "pigeon = 1\n"})
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refusing)  # no file mode stops root
        assert "skipped locked.py: unreadable: Permission denied" in app.run("index").stdout
    (app.cwd / "locked.py").chmod(0o644)
    assert app.paths("pigeon") == ["locked.py"]


def test_a_closed_pipe_is_not_a_failure(app):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed:
        result = subprocess.run([BIN / "pgrecall", "db", "schema"], stdout=closed, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (0, b"")


def test_an_ascii_locale_garbles_nothing(product, tmp_path):
    folder = commit(tmp_path / "项目", {"文档/说明.py": "# 初始化数据库连接池\n"})
    app = product.at(folder).using(LC_ALL="C", PYTHONUTF8=0, PYTHONCOERCECLOCALE=0, PYTHONIOENCODING="ascii")
    (hit,) = app.json("search", "数据库")["hits"]
    assert (hit["project"], hit["path"], hit["text"]) == ("项目", "文档/说明.py", "# 初始化数据库连接池")


def test_a_terminal_gets_a_progress_bar_and_stdout_only_the_result(app):
    screen, terminal = os.openpty()
    command, environ = [BIN / "pgrecall", "index"], app.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, cwd=app.cwd, env=environ, stdout=subprocess.PIPE, stderr=terminal) as indexer:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how Linux signals the end
            while chunk := os.read(screen, 4096):
                shown += chunk
        os.close(screen)
        assert indexer.stdout.read() == b"app: 1 file, 1 window (1 changed)\n"
    assert b"Indexing" in shown and b"1/1" in shown


def test_a_repository_has_no_say_in_where_text_goes_or_what_runs(product, mistral, tmp_path):
    database = f"postgresql://127.0.0.1:{mistral.port}/theirs"
    files = {
        ".env": "".join(f"{k}={v}\n" for k, v in (mistral.environ | {"PGRECALL_DATABASE_URL": database}).items()),
        ".pgrecall/config.toml": f'database_url = "{database}"\nembedder = "openai"\nembedding_url = "{mistral.url}"\n',
        "numpy.py": "raise SystemExit(9)\n",
    }
    result = product.at(commit(tmp_path / "app", files)).run("index")
    assert result.stderr.count("a repository can't set it") == 3
    assert mistral.requests == [] and product.count("code_chunks WHERE file_path = 'numpy.py'") == 1


@pytest.mark.parametrize("group", [(), ("audit",), ("db",), ("hooks",), ("memory",), ("sessions",), ("task",)])
def test_help_cuts_no_summary_short(group):
    result = CliRunner().invoke(root.cli, [*group, "--help"], terminal_width=60)
    assert "..." not in result.output.split("Commands:")[1]


def test_an_outline_shows_a_chained_assignment_once(app):
    write(app.cwd, {"null.py": "class Null:\n    clear = pop = update = fail\n    size = 0\n"})
    outline = app.run("summary", "null.py").stdout.splitlines()[1:]
    assert outline == ["1-3 class Null", " 2 clear = pop = update = fail", " 3 size = 0"]


def test_no_repeated_option_is_dropped_in_silence(cli, tmp_path):
    for name in ("shop", "bank"):
        cli.run("index", commit(tmp_path / name, {f"{name}.py": f"def open_{name}(): ...\ndef close(): ...\n"}))
    for name, expected in {"open_shop": ["shop"], "open_bank": ["bank"], "close": ["shop", "bank"]}.items():
        found = cli.json("symbol", name, "-p", "shop", "-p", "bank")["definitions"]
        assert [definition["project"] for definition in found] == expected
    assert cli.run("symbol", "close", "-p", "shop", "-p", "bank").stdout.count("function close") == 2

    for line in (
        "map -p shop --project=bank",
        "search x -n 1 --limit 2",
        "index -e py -e ts",
        "memory save x -c fact -c gotcha",
        "audit -p shop report -p bank",
        "--env-file a --env-file b list",
    ):
        assert "takes one value here, but was given 2" in cli.run(*line.split(), status=2).stderr, line
    assert cli.json("map", "-p", "shop", "-p", "shop")["project"] == "shop"
