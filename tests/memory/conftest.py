from datetime import timedelta

import pytest

from pgrecall.memory.finding import find_memories
from pgrecall.memory.index.vectors import Patience
from pgrecall.memory.records import MemoryRequest, utc_now
from pgrecall.memory.saving import MemoryDraft, save_memory
from pgrecall.projects.context import Context
from tests.support.repositories import commit


class Notebook:
    """The memory operations on one connection, at any date."""

    def __init__(self, product, db):
        self.product, self.db = product, db

    def context(self, project=None, days_ago=0):
        return Context(self.db, self.product.settings, self.product.cwd, project, now=utc_now() - timedelta(days_ago))

    def save(self, text, project=None, days_ago=0, **fields):
        return save_memory(self.context(project, days_ago), MemoryDraft(text, **fields))

    def find(self, query="", project=None, **options):
        return find_memories(self.context(project), MemoryRequest(query, **options), Patience(60, may_download=True))

    def texts(self, query="", project=None, **options):
        return [hit.memory.content for hit in self.find(query, project, **options).hits]


@pytest.fixture
def app(cli, tmp_path):
    """The commands, in a repository that is not indexed."""
    return cli.at(commit(tmp_path / "app", {"web/index.js": "export const page = 1\n"}))


@pytest.fixture
def notebook(app):
    with app.connect() as db:
        yield Notebook(app, db)
