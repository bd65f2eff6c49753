"""The quick check: counts, ages and the price of a full report. It reads no code and asks no model."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pgrecall.audit.evidence.text import is_old
from pgrecall.audit.inventory import take_inventory
from pgrecall.audit.judge import Judge, about_item, about_pair, in_batches, most_pairs
from pgrecall.audit.records import AuditItem, AuditShelf, IndexUse, Pair
from pgrecall.audit.wording import wording_for
from pgrecall.projects.context import Context
from pgrecall.providers.chat_models import ChatModel, Usage, chosen_model


@dataclass(frozen=True)
class ProjectCount:
    project: str | None
    files: int
    stored: int
    stale: int
    """By age alone."""
    stale_state: int
    """Those of them that have the type `project`."""
    unreadable: int


@dataclass(frozen=True)
class Overview:
    at: datetime
    subject: str | None
    tallies: Sequence[ProjectCount]
    indexes: Sequence[IndexUse]
    oldest: AuditItem | None
    model: ChatModel | None
    usage: Usage
    """The most that a report would take, if no answer were cached."""

    def total(self, column: str) -> int:
        return sum(getattr(tally, column) for tally in self.tallies)


def quick_check(context: Context) -> Overview:
    inventory, model = take_inventory(context), chosen_model(context.settings)
    items = inventory.items
    tallies = [_tally(context, shelf) for shelf in inventory.shelves if shelf.items]
    indexes = [index for shelf in inventory.shelves for index in shelf.indexes]
    oldest = min(items, key=lambda item: item.written_at, default=None)
    usage = _usage(Judge(context.settings, model, wording_for(context.settings)), items) if model else Usage()
    return Overview(context.now, inventory.subject, tallies, indexes, oldest, model, usage)


def _tally(context: Context, shelf: AuditShelf) -> ProjectCount:
    stale = [item for item in shelf.items if is_old(item, context.settings, context.now)]
    stored = sum(item.path is None for item in shelf.items)
    unreadable = sum(finding.kind == "unreadable" for item in shelf.items for finding in item.findings)
    state = sum(item.type == "project" for item in stale)
    return ProjectCount(shelf.label, len(shelf.items) - stored, stored, len(stale), state, unreadable)


def _usage(judge: Judge, items: Sequence[AuditItem]) -> Usage:
    """Which pairs there are is not known yet, so the memories' openings stand in for them."""
    pairs = [Pair("near", item, item, item.text[:150], item.text[:150]) for item in items[: most_pairs(len(items))]]
    return judge.usage(in_batches([*(about_item(item, item.findings) for item in items), *map(about_pair, pairs)]))
