"""Filling a database with every kind of record, through the commands."""

from tests.support.databases import build_vector_indexes
from tests.support.history import History, agent, user
from tests.support.repositories import commit
from tests.support.service import wait_for_background_work

FILES = {"zoo.py": '"""Feeds the walrus."""\ndef feed(): pass\n', "订单.md": "# Tabs\tand \\ backslashes, 'quoted'\n"}


def indexed(product, provider, folder):
    """Returns the commands, in a repository that they have indexed."""
    app = product.at(commit(folder, FILES)).using(**provider.environ, PGRECALL_EMBEDDING_DIMENSIONS=16)
    app.run("index")
    build_vector_indexes(app)
    return app


def fill(product, provider, folder):
    """The same, with the other records. What is private begins with the role's name."""
    ((role,),) = product.sql("SELECT current_user::text")
    history = History(folder.with_name(f"{folder.name}-home"))
    history.claude(f"{role}-chat", user(f"{role} asked about tusks"), agent("They are teeth."), cwd=folder)
    product = product.using(CLAUDE_CONFIG_DIR=history.home / ".claude")
    product = product.using(PGRECALL_REMOTE_TRANSCRIPTS=True, PGRECALL_REMOTE_MEMORY_VECTORS=True)
    app = indexed(product, provider, folder)
    app.run("memory", "save", "The walrus eats at noon", "--cite", "zoo.py:feed")
    app.run("memory", "save", f"{role} likes tabs", "--global")
    app.run("task", "add", "Buy fish")
    app.run("decision", "record", "Food", "Herring")
    app.run("sessions", "sync")
    app.run("reflect", "--apply", "--tier", "local")
    wait_for_background_work(app)
    return app
