"""Every command, flag, JSON key, tool, argument, resource and setting of a released manual is still there."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest
import tomlkit
import yaml

from tests.support import history
from tests.support.agent import eventually, serving
from tests.support.databases import url_of
from tests.support.product import Product
from tests.support.repositories import commit, write

PROMISED = yaml.safe_load(Path(__file__).with_name("0.1.0.yaml").read_text(encoding="utf-8"))
SHOP = {
    "billing.py": '"""Taking money."""\n\n\ndef refund_payment(order):\n    return order.total\n',
    "orders.py": "from billing import refund_payment\n\n\ndef cancel(order):\n    refund_payment(order)\n",
    "server.pem": "skipped\n",
}
NOTES = {"freeze": "Merges are frozen until 2021-03-05.", "a": "The port is 8080.", "b": "The port is 9090."}
AGENT = {"enabled": False, "backend": "acp", "launch_cmd": "mine", "launch_args": ["-v"], "launch_env": {"A": "b"}}


def promised(kind):
    return {name: words.split() for names, words in PROMISED[kind].items() for name in names.split(", ")}


def missing_keys(reply, keys):
    """`keys` is consumed up to the bracket that closes this level."""
    entries = reply if isinstance(reply, list) else [reply]
    missing = [] if entries else ["(no entry)"]
    while keys and (key := keys.pop(0)) != ")":
        name = key.rstrip("(")
        found = [entry[name] for entry in entries if name in entry]
        missing += [name] if len(found) < len(entries) else []
        if key.endswith("("):
            inner = [item for value in found for item in (value if isinstance(value, list) else [value])]
            missing += [f"{name}.{below}" for below in missing_keys(inner, keys)]
    return missing


@pytest.fixture
def user(cli, tmp_path):
    """In a repository, with a transcript and Claude Code's memory files for it."""
    shop, past = commit(tmp_path / "shop", SHOP), history.History(tmp_path / "home")
    commit(tmp_path / "blog", {"page.ts": "export function renderPage() {}\n"})
    write(tmp_path / "notes", {"Staging.md": "Staging is rebuilt every night.\n", "empty.md": ""})
    edit = history.call("Edit", file_path=str(shop / "billing.py"))
    turns = history.user("Why does the migration hang?"), edit, history.result("done"), history.agent("A lock.")
    past.claude("7ec78a59-02b1-4c1e-9a57-6f3d1c2e8b40", *turns, cwd=shop)
    folder = past.home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(shop)) / "memory"
    write(folder, {f"{name}.md": f"---\nname: {name}\ntype: reference\n---\n{text}\n" for name, text in NOTES.items()})
    os.utime(folder / "freeze.md", (1_610_000_000,) * 2)
    return cli.at(shop).using(HOME=past.home, PGRECALL_LANGUAGE="en")


def test_every_command_has_its_flags(cli):
    for command, flags in promised("flags").items():
        options = cli.run(*command.split(), "--help").stdout.partition("\nOptions:")[2]
        listed = " ".join(re.findall(r"^  (-\S+(?: \S+)*)", options, re.MULTILINE))
        assert set(flags) - set(re.findall(r"--?\w[\w-]*", listed)) == set(), command


@pytest.mark.parametrize("place", ["environment", "config.toml"])
def test_every_setting_is_read(cli, mistral, tmp_path, monkeypatch, place):
    known = {"<database>": url_of(cli), "<folder>": str(tmp_path), "<server>": mistral.url}
    settings = {name: known.get(value, value) for name, value in PROMISED["settings"].items()}
    table = {name.removeprefix("PGRECALL_").lower(): value for name, value in settings.items()}
    for name in settings:
        monkeypatch.delenv(name, raising=False)
    user = type(cli)(tmp_path).using(PGRECALL_HOME=tmp_path / "own")
    if place == "environment":
        user = user.using(**settings)
    else:
        agents = {"mine": AGENT | {"cwds": [str(tmp_path)], "project_roots": [str(tmp_path)]}}
        write(tmp_path / "own", {"config.toml": tomlkit.dumps(table | {"agents": agents})})
    assert user.settings.warnings == ()
    shown = {row["name"]: row["source"] for row in user.json("doctor")["settings"]}
    assert [key for key in table if place not in shown.get(key, "")] == []


@pytest.mark.own_server
def test_every_command_tool_and_resource_answers_as_it_did(user):
    names = {"root": str(user.cwd.parent)}

    def filled(text):
        return re.sub(r"<(\w+)>", lambda match: names.get(match[1], match[0]), text)

    def command(step, *more):
        words, stdin = [*shlex.split(filled(step["run"])), *more], filled(step.get("stdin", ""))
        if words[0] == "hook":  # it ends its own process, and on a busy machine may give up
            hook = Product(user.cwd, user.variables)
            return eventually(lambda: hook.run(*words, stdin=stdin).stdout, lambda text: "in time" not in text)
        return user.run(*words, stdin=stdin).stdout

    def plain_reply(step):
        if "tool" in step:
            return agent.ask(step["tool"], **json.loads(filled(json.dumps(step.get("with", {})))))
        return agent.read(step["resource"]) if "resource" in step else command(step)

    with serving(user) as agent:
        schemas = {tool.name: tool.input_schema for tool in agent.tools()}
        for tool, arguments in promised("tools").items():
            assert {name.rstrip("!") for name in arguments} - schemas[tool]["properties"].keys() == set(), tool
            assert {f"{name}!" for name in schemas[tool].get("required", ())} <= set(arguments), tool

        for step in PROMISED["scenario"]:
            if "json" in step:
                reply = json.loads(command(step, "--json"))
                assert missing_keys(reply, re.findall(r"\w+\(?|\)", step["json"])) == [], (step, reply)
                names |= {step["keep"]: reply["id"][:8]} if "keep" in step else {}
            if "text" in step:
                text = plain_reply(step)
                assert re.search(filled(step["text"]), text, re.MULTILINE), (step, text)
                names |= {step["keep"]: re.search(r"\b[0-9a-f]{8}\b", text)[0]} if "keep" in step else {}


def test_the_scenario_leaves_nothing_out():
    steps = PROMISED["scenario"]
    assert {step["tool"] for step in steps if "tool" in step} == promised("tools").keys()
    assert [name for name in promised("flags") if not any(step.get("run", "").startswith(name) for step in steps)] == []
