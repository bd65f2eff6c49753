"""A small indexed library, for the tests of the map, summaries and symbols."""

from contextlib import contextmanager

from pgrecall.projects.identity import locate
from tests.support.repositories import commit

METHODS = "".join(f"    def step_{n}(self, first_argument, second_argument): ...\n" for n in range(4))
FILES = {
    "lib/models.py": '''# Copyright 2020 Example Ltd. Licensed under the Apache License, Version 2.0.
"""The records of a shop."""


class Invoice:
    """A bill for one order."""

    def save(self, force=False):
        pass


class Customer:
    def save(self):
        pass
''',
    "lib/billing.py": "from lib.models import Invoice, Customer\n\n\ndef bill():\n    Invoice(Customer()).save()\n",
    "lib/reports.py": "from lib.models import Invoice\n\n\nclass Report:\n    def rows(self):\n        Invoice()\n",
    "lib/alone.py": "def only_here(): ...\n\n\ndef again():\n    only_here()\n",
    "lib/large.py": "".join(f"LIMIT_{n} = {n}\nclass Stage{n}:\n{METHODS}" for n in range(6)),
    "lib/blob.py": b"\0\1\2" * 99,
    "tests/test_models.py": "class Invoice(Fake):\n    pass\n\n\ndef test_it():\n    Invoice()\n",
    "README.md": "# Library\n",
}


@contextmanager
def indexed_library(running, folder):
    """Yields the commands in its folder, a connection and its checkout."""
    product = running.at(commit(folder, FILES))
    product.run("index")
    with product.connect() as db:
        yield product, db, locate(db, product.settings, folder).checkout
