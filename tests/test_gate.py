"""Nothing leaves the machine unasked, and no secret leaves it at all."""

import ast
import json
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pgrecall.code.results import LONGEST_QUERY
from pgrecall.db.embedded.server import has_database
from pgrecall.gate import allow_embedder, query_embedder
from pgrecall.indexer.commands import setup
from pgrecall.projects.checkouts import find_checkouts
from tests.support.agent import serving
from tests.support.chat_server import ChatServer
from tests.support.databases import member, wait_until
from tests.support.embedding_server import KEY, EmbeddingServer
from tests.support.relay import relaying
from tests.support.repositories import commit, git, write

ROOT = Path(__file__).parent.parent
CANARY = "zq7canary4xk"
"""One word in lower case, which splitting a query into terms would leave recognisable."""
SECRET = f"postgresql://app:{CANARY}@db.example.org/shop"
FILES = {"billing.py": "def refund_payment(order):\n    return order.total\n"}
INIT = ("init", "--client", "cursor", "--skip", "instructions", "--skip", "git-hooks")


@pytest.fixture
def app(cli, tmp_path, monkeypatch):
    """A repository, for a user who has allowed nothing yet."""
    monkeypatch.setenv("HOME", str(write(tmp_path / "home", {".gitconfig": (Path.home() / ".gitconfig").read_text()})))
    yield cli.at(commit(tmp_path / "app", FILES))
    for left in (*cli.settings.data_dir.glob("embedder-allowed-*"), cli.settings.data_dir / "setup.json"):
        left.unlink(missing_ok=True)


def pending(app):
    return app.json("list")["projects"][0]["pending"]


def sources():
    for path in (path for top in ("pgrecall", "indexer", "server") for path in (ROOT / top).rglob("*.py")):
        yield path.relative_to(ROOT).as_posix(), ast.parse(path.read_bytes())


def test_only_the_gate_and_three_downloads_can_reach_the_network():
    clients = r"httpx\d?|requests|aiohttp|urllib3|urllib\.request\.(urlopen|build_opener)|urllib\.request$|http\.client"
    clients += r"|mistralai|openai|anthropic|ollama|huggingface_hub|rattler"
    clients += r"|pgrecall\.providers\.(http_client|chat_client|remote_embedders)"
    importers = set()
    for path, tree in sources():
        for node in (node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)):
            prefix = f"{'.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
            if any(re.match(rf"({clients})\b", prefix + alias.name) for alias in node.names):
                importers.add(path)
    gate = {f"pgrecall/providers/{name}.py" for name in ("http_client", "chat_client", "remote_embedders")}
    downloads = {path for path in importers if re.search(r"providers/local\.py|embedded/|acp/registry\.py", path)}
    assert importers - downloads == {"pgrecall/gate.py", *gate}


def test_no_secret_reaches_an_embedder_a_chat_model_or_a_shared_database(app, mistral):
    """Every text argument of every tool is tried, so a new one must be redacted or be listed here as a name."""
    names = {"cwd", "project", "id", "ids", "session_id", "agent", "file_path", "like", "include", "exclude"}
    names |= {"name", "symbol", "target", "supersedes", "file"}
    write(app.cwd, {"settings.py": f'"""Connects to {SECRET} daily."""\nURL = "{SECRET}"\n'})
    note = f"The staging database of the refund job is at {SECRET} now"
    with relaying(app) as relay, ChatServer() as chat:
        variables = {"PGRECALL_DATABASE_URL": relay.url, "PGRECALL_REMOTE_MEMORY_VECTORS": "true"}
        user = app.using(**mistral.environ, **chat.environ, **variables)
        user.run("index")
        user.run("memory", "save", note)
        user.run("memory", "import", write(app.cwd.parent / "notes", {"db.md": f"Backups are read from {SECRET}"}))
        # The second is cut in the middle, between a password and its URL's start.
        for query in (f"refund fails at {SECRET}", "refund " * 9_000 + SECRET + " " + "x" * (LONGEST_QUERY // 2 - 34)):
            for command in (["search"], ["memory", "search"], ["sessions", "search"]):
                user.run(*command, query)
        user.run("search", "--like", "settings.py")
        user.run("reflect")
        user.run("audit", "score", note)
        with serving(user) as agent:
            for tool in agent.tools():
                schema = tool.input_schema
                needed = dict.fromkeys(schema.get("required", ()), "refund")
                needed |= {name: "refund" for name in ("content", "title") if name in schema["properties"]}
                for name, kind in schema["properties"].items():
                    if name not in names and '"string"' in json.dumps(kind):
                        text = f"{name} of the refund: {SECRET}"
                        agent.ask(tool.name, **needed | {name: [text] if '"array"' in json.dumps(kind) else text})
                        assert CANARY.encode() not in relay.sent, (tool.name, name)
    for received in (str(mistral.requests), str(chat.requests), relay.sent.decode(errors="replace")):
        assert "app:[REDACTED]@" in received and CANARY not in received
    assert all(any(text.startswith(start) for text in mistral.inputs) for start in ("settings.py", "refund f", "The s"))


def test_a_secret_in_a_path_or_in_what_was_stored_unredacted_is_not_sent(app, mistral):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    write(app.cwd, {f"dump-{token}.py": "pigeon = 1\n"})
    user = app.using(**mistral.environ, PGRECALL_REMOTE_MEMORY_VECTORS="true")
    user.run("index")
    user.run("memory", "save", "The staging database is elsewhere")
    user.sql("UPDATE pgrecall.memories SET content = %s", f"The staging database is {SECRET}")
    user.run("memory", "search", "staging")
    sent = "\n".join(mistral.inputs)
    assert "pigeon" in sent and "The staging database is" in sent and token not in sent and CANARY not in sent


@pytest.mark.parametrize("answer", [None, False, True, "--yes"])
def test_init_asks_before_it_sends_a_repository(app, mistral, monkeypatch, answer):
    asked, user = [], app.using(**mistral.environ)
    if isinstance(answer, bool):
        monkeypatch.setattr(setup, "_terminal", lambda: lambda question: asked.append(question) or answer)
    steps = {step["name"]: step for step in user.json(*INIT, *[answer] * (answer == "--yes"))["steps"]}
    assert [("mistral" in question, "$" in question) for question in asked] == [(True, True)] * isinstance(answer, bool)
    assert steps["vectors"]["status"] == ("done" if answer else "skipped")
    if answer:
        wait_until(lambda: mistral.inputs and not pending(app))
    else:
        assert user.paths("refund_payment") == ["billing.py"]
        user.run("hooks", "run")
        assert not mistral.requests and "pgrecall index" in steps["vectors"]["fix"]


def script_lines():
    manual = (ROOT / "docs" / "setup.md").read_text("utf-8")
    lines = re.findall(r'(?:"postbuild": "|\t-|entry: )pgrecall ([^"|\n]+)', manual)
    assert len(lines) == 3
    return [shlex.split(line) for line in dict.fromkeys(map(str.strip, lines))]


def test_a_script_keeps_the_index_current_but_never_gives_consent(app, mistral):
    user = app.using(**mistral.environ)
    for line in (*script_lines(), ["hooks", "run"], ["index", "--background", "--quiet"]):
        user.run(*line)
        assert user.sql("SELECT DISTINCT files, send_to FROM pgrecall.checkouts") == [(1, None)]
    assert not mistral.requests
    user.run("index")
    write(app.cwd, {"new.py": "pigeon = 1\n"})
    user.run(*script_lines()[0])
    wait_until(lambda: "new.py\npigeon = 1" in mistral.inputs and not pending(app))


@pytest.mark.own_server
def test_a_script_creates_no_database_and_puts_no_new_folder_in_a_shared_one(app, tmp_path):
    home, cache = tmp_path / "new home", tmp_path / "new cache"
    newcomer, teammate = app.using(PGRECALL_HOME=home, PGRECALL_CACHE_DIR=cache), member(app.at(tmp_path), "ann")
    for line in (*script_lines(), ["hooks", "run"]):
        assert "no database yet" in newcomer.run(*line).stderr
        assert "pgrecall index" in teammate.at(app.cwd).run(*line).stderr
    assert not home.exists() and not cache.exists() and app.count("checkouts") == 0
    write(home, {"postgres/PG_VERSION": "18\n"})
    assert not has_database(newcomer.settings) and has_database(app.using(PGRECALL_HOME=home).settings)


def test_installing_hooks_warns_of_a_database_that_only_the_shell_knows(app):
    url = "postgresql://ann:hunter2@db.example.invalid/team"
    warning = app.using(PGRECALL_DATABASE_URL=url).run("hooks", "install").stderr
    assert "PGRECALL_DATABASE_URL" in warning and ".env" in warning and "hunter2" not in warning
    assert app.using(PGRECALL_EMBEDDER="").run("hooks", "install").stderr == ""


def test_the_mistral_key_goes_to_another_url_only_if_mistral_is_named(app, mistral):
    named = app.using(**mistral.environ)
    stray = named.using(PGRECALL_EMBEDDER="")
    assert "PGRECALL_EMBEDDER" in stray.error("index", "--quiet")
    stray.run("doctor", status=1)
    assert not mistral.requests
    named.run("index")
    assert named.json("search", "refund")["notes"] == []
    sent = len(mistral.requests)
    assert "MISTRAL_API_KEY was not sent" in stray.json("search", "refund")["notes"][0]
    stray.using(PGRECALL_REMOTE_MEMORY_VECTORS="true").run("memory", "save", "Refunds take a week")
    stray.using(PGRECALL_REMOTE_MEMORY_VECTORS="true").run("memory", "search", "refunds")
    assert len(mistral.requests) == sent
    with EmbeddingServer("mistral", key="its-own-key") as other:
        stray.using(PGRECALL_EMBEDDING_URL=other.url, PGRECALL_EMBEDDING_KEY=other.key).run("index")
        assert stray.using(PGRECALL_EMBEDDING_URL=other.url, PGRECALL_EMBEDDING_KEY=other.key).paths("refund")
        assert other.inputs and KEY not in str(other.requests)


@pytest.mark.own_server
def test_a_teammates_consent_does_not_send_my_queries(app, mistral, tmp_path, monkeypatch):
    monkeypatch.setattr("pgrecall.providers.remote_embedders.MISTRAL", mistral.url)
    only_the_key = {"PGRECALL_EMBEDDER": "", "MISTRAL_API_KEY": KEY}
    ann, bob = (member(app.at(tmp_path), name).using(**only_the_key) for name in ("ann", "bob"))
    ann.at(app.cwd).run("index")
    git(app.cwd, "worktree", "add", tmp_path / "branch")
    assert ann.at(tmp_path / "branch").paths("a refund of an order") and mistral.inputs[-1] == "a refund of an order"

    sent = len(mistral.requests)
    reply = bob.json("search", "refund", "-p", "app")
    assert reply["hits"] and "PGRECALL_EMBEDDER=mistral" in reply["notes"][0] and len(mistral.requests) == sent
    assert "not contacted" in bob.run("doctor").stdout
    bob.using(PGRECALL_EMBEDDER="mistral").run("search", "refund", "-p", "app")
    assert mistral.inputs[-1] == "refund"


def test_clients_of_one_process_each_use_their_own_key_and_server(app):
    def ask(user, text):
        (checkout, *_), settings = checkouts, user.settings
        allow_embedder(settings)
        return query_embedder(settings, checkout).embed_query(text)

    app.run("index")
    with app.connect() as db:
        checkouts = find_checkouts(db, "another machine", everything=True)
    with EmbeddingServer("openai") as one, EmbeddingServer("openai") as two, ThreadPoolExecutor(4) as threads:
        given = {"a": one, "b": one, "c": two}
        users = [app.using(**server.environ, PGRECALL_EMBEDDING_KEY=key) for key, server in given.items()]
        list(threads.map(ask, users * 4, [*given] * 4))
    seen = [{(request.authorization, *request.inputs) for request in server.requests} for server in (one, two)]
    assert seen == [{("Bearer a", "a"), ("Bearer b", "b")}, {("Bearer c", "c")}]
