import sys

import pytest

from pgrecall.indexer.repo import parsers
from tests.support.in_process import InProcess
from tests.support.repositories import write

FAULTY_WORKER = """
import ctypes, faulthandler, os
from pgrecall.indexer.repo import worker

def parse(text, language, component, use_grammar, real=worker.parse):
    if "{fault}" == "hang" and "faulty" in text and use_grammar:
        ctypes.PyDLL(None).pause()  # in C, holding the GIL
    if "{fault}" == "crash" and "faulty" in text:
        os._exit(1)
    faulthandler.cancel_dump_traceback_later()  # so that a slow machine can't fail the good file
    return real(text, language, component, use_grammar)

worker.TASKS["parse"], worker.BASE_SECONDS = parse, 0.3
worker.main()
"""


@pytest.fixture
def app(product, tmp_path):
    files = {"bad.py": "def faulty(): pass\n", "good.py": "def walrus(): pass\n"}
    return InProcess(write(tmp_path / "app", files), product.variables)


def test_a_file_that_hangs_its_grammar_is_indexed_without_it(app, monkeypatch):
    monkeypatch.setattr(parsers, "WORKER", [sys.executable, "-P", "-c", FAULTY_WORKER.format(fault="hang")])
    assert app.json("index")["skipped"] == []
    assert (app.paths("faulty"), app.paths("walrus")) == (["bad.py"], ["good.py"])


def test_a_file_that_always_crashes_the_parser_costs_only_itself(app, monkeypatch):
    monkeypatch.setattr(parsers, "WORKER", [sys.executable, "-P", "-c", FAULTY_WORKER.format(fault="crash")])
    assert app.json("index")["skipped"] == [{"path": "bad.py", "reason": "the parser failed on it"}]
    assert app.paths("walrus") == ["good.py"]


def test_a_parser_that_cannot_start_fails_the_run_rather_than_skip_every_file(app, monkeypatch):
    monkeypatch.setattr(parsers, "WORKER", ["false"])
    assert "won't start" in app.error("index")
    assert not app.json("list")["projects"][0]["complete"]
