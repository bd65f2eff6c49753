"""Input far beyond each limit, given to a process whose memory and CPU time the system caps."""

import resource
import subprocess
import sys

import pytest
import zstandard

from pgrecall.base.setting_values import LARGEST_FILE_SIZE
from pgrecall.code import results
from pgrecall.code.filters import MOST_PATTERNS
from pgrecall.config import LARGEST_PROJECT_FILE, Settings
from pgrecall.indexer.pipeline.scan import LONGEST_PATH
from pgrecall.indexer.repo.symbols.extract import DEEPEST_BRACKETS
from pgrecall.indexer.transcripts.parsing import files as transcripts
from pgrecall.memory import inputs
from pgrecall.memory import records as memory_request
from pgrecall.sessions import query as session_query
from tests.support.history import History, user
from tests.support.product import BIN
from tests.support.repositories import commit, write
from tests.test_docs import page

MEMORY, CPU_SECONDS = 768 << 20, 10
HUGE = 4 << 30


def capped(app, *command, status=0, stdin=b""):
    """Everything printed. Each child process has the same caps."""

    def cap():
        if sys.platform == "linux":  # macOS refuses a cap below what is mapped already
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    options = {"cwd": app.cwd, "env": app.environ, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    result = subprocess.run(command, input=stdin, preexec_fn=cap, timeout=120, **options)
    output = result.stdout.decode()
    assert result.returncode == status and "Unexpected" not in output, output[-2000:]
    return output


def pgrecall(app, *arguments, **options):
    return capped(app, BIN / "pgrecall", *arguments, **options)


def make_huge(path):
    """Sparse, so it takes no disk."""
    with open(path, "ab") as file:
        file.truncate(HUGE)


@pytest.fixture
def app(cli, tmp_path):
    home = write(tmp_path / "home", {})
    app = cli.at(commit(tmp_path / "app", {"a_rather_long_name_for_a_module_of_code.py": "walrus = 1\n"}))
    app.run("index")
    return app.using(HOME=home)


def test_the_manual_states_the_limits_in_force():
    limits = {
        "A source file": f"{Settings.max_file_size >> 20} MB; at most {LARGEST_FILE_SIZE >> 20} MB",
        "Nested brackets in code": f"{DEEPEST_BRACKETS:,}",
        "A path": f"{LONGEST_PATH:,} bytes",
        "A repository's `config.toml`": f"{LARGEST_PROJECT_FILE >> 10} KB",
        "A code query": f"{results.LONGEST_QUERY:,} characters",
        "A memory query": f"{memory_request.LONGEST_QUERY:,} characters",
        "A transcript query": f"{session_query.LONGEST_QUERY:,} characters",
        "Patterns in a path filter": MOST_PATTERNS,
        "A memory's text": f"{inputs.LONGEST_TEXT:,} characters",
        "A memory's tags, entities or citations": f"{inputs.MOST_LABELS} of each",
        "A transcript's line": f"{transcripts.MAX_LINE >> 20} MB",
        "A transcript that is read whole": f"{transcripts.MAX_DOCUMENT >> 20} MB",
        "A `.zst` transcript, unpacked": f"{transcripts.MAX_RATIO:,} times its size",
    }
    manual = page("reliability")
    assert [name for name, value in limits.items() if f"| {name} | {value}" not in manual] == []


def test_the_caps_stop_what_exceeds_them(product):
    assert "MemoryError" in capped(product, sys.executable, "-c", f"bytearray({MEMORY})", status=1)


def test_huge_long_and_deep_files_cost_only_themselves(app):
    files = {"huge.py": "", "huge.ipynb": "", "line.js": "f(1);" * 400_000, "deep.ipynb": "[" * 1_000_000}
    write(app.cwd, files | {"deep.py": "def narwhal():\n    pass\nx = " + "(\n" * 500_000})
    make_huge(app.cwd / "huge.py")
    make_huge(app.cwd / "huge.ipynb")
    output = pgrecall(app, "index")
    for skip in ("huge.py: larger than 2MB", "ipynb: larger than 64MB", "line.js: minified", "ipynb: not a valid"):
        assert skip in output
    assert app.json("symbol", "narwhal")["definitions"] and app.paths("walrus")


@pytest.mark.parametrize(
    ("name", "text", "refusal"),
    [
        (".pgrecallignore", None, "too large"),
        (".pgrecall/config.toml", "a." * 100_000 + "a = 1", "larger than 16 KB"),
        (".pgrecall/config.toml", "a = " + "[" * 10_000, "not valid TOML"),
    ],
    ids=["huge rules", "long key", "deep value"],
)
def test_a_repositorys_oversized_rules_are_refused(app, name, text, refusal):
    write(app.cwd, {name: text or ""})
    if text is None:
        make_huge(app.cwd / name)
    assert refusal in pgrecall(app, "index", status=1)


def test_a_long_query_is_cut_and_says_so(app):
    app.run("memory", "save", "The walrus eats at noon")
    output = pgrecall(app, "search", "-", stdin=b"walrus " + b'<!-- "a. ' * 5_000_000)
    assert "walrus = 1" in output and "cut to 100,000 characters" in output
    output = pgrecall(app, "memory", "search", "walrus " * 15_000)
    assert "eats at noon" in output and "cut to 5,000 characters" in output


def test_a_filter_full_of_stars_or_braces_finishes(app):
    assert "No indexed file passes" in pgrecall(app, "search", "walrus", "--include", "*?" * 15 + "!")
    assert app.paths("walrus", "--include", "*?" * 15 + "*_c*e.p?")
    assert "more than 100 patterns" in pgrecall(app, "search", "walrus", "--include", "{a,b}" * 50, status=2)
    assert "more than 100 patterns" in app.error("search", "walrus", "--include", "a," * 101, status=2)


def test_too_long_a_memory_or_list_is_refused_whole(app):
    assert "20,000" in pgrecall(app, "memory", "save", "-", stdin=b"walrus " * 5_000_000, status=2)
    assert "the limit is 50" in pgrecall(app, "memory", "save", "Walrus", *["--cite=a.py"] * 5_000, status=2)
    assert app.count("memories") == 0


def test_a_transcript_that_unpacks_or_runs_on_without_end_costs_only_itself(app):
    history = History(app.cwd.with_name("home"))
    history.claude("whole", user("Tell me about tusks"), cwd=app.cwd)
    with open(history.claude("endless", user("An endless line follows"), cwd=app.cwd), "ab") as file:
        file.truncate(2 * MEMORY)
    rollout = history.codex("bomb", "hello")
    with zstandard.open(f"{rollout}.zst", "wb") as packed:
        for _ in range(2 * MEMORY >> 20):
            packed.write(bytes(1 << 20))
    rollout.unlink()
    assert "unpacks to more than its limit" in pgrecall(app, "sessions", "sync") + app.run("sessions", "agents").stdout
    assert "tusks" in app.run("sessions", "search", "tusks").stdout


# What fuzzing found, at sizes where the square of the length would exceed the cap.
SLOW_INPUTS = """
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from pgrecall.statements.claims import Claim
from pgrecall.audit.evidence.code import Mention
from pgrecall.indexer.importers.notes import note_memory
from pgrecall.indexer.setup.edits.jsonc import JsonText
from pgrecall.memory.citations.citing import name_mentions
from pgrecall.memory.files.claude_files import index_entry
from pgrecall.memory.files.note_files import ParsedNote
from pgrecall.statements.relations import relate

for unclosed in ('\\\\"', "/* "):
    with suppress(ValueError):
        JsonText(unclosed * 200_000, trailing_commas=True)
        raise AssertionError(unclosed)
note = ParsedNote("text", {"tags": "a" + " " * 300_000 + "b  #c"})
assert note_memory(note, Path("a.md"), None, False).memory.tags[1:] == ("c",)
assert index_entry("- [" + "](" * 200_000) is None
now = SimpleNamespace(at=datetime.now(), written_at=datetime.now())
assert Mention(now, Claim("." * 5_000 + " a.py was removed.", "lead"), "a.py", True).knows_of(now)
assert name_mentions("py " * 100_000 + "`order`") == ["order"]
for run in ("'a ", '"', "`", "\\n ", "not ", "a-"):
    assert not relate(run * 50_000 + "x", run * 50_000 + "y")
"""


def test_inputs_that_once_took_quadratic_time_finish(product):
    capped(product, sys.executable, "-P", "-c", SLOW_INPUTS)
