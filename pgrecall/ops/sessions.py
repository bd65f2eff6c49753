"""Searching and reading every agent's past conversations."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from pgrecall.errors import DatabaseUnavailable, NotFound, PgrecallError, UsageError
from pgrecall.ops.requests import MOST_HITS, AboutSessions, ListSessions, SearchSessions, ShowSession
from pgrecall.ops.running import Reply
from pgrecall.projects.context import Context
from pgrecall.sessions.browsing import find_session, list_sessions, read_page, start_of_tail
from pgrecall.sessions.consent import refusal
from pgrecall.sessions.digest import digest_of
from pgrecall.sessions.records import QUOTED
from pgrecall.sessions.rendering import (
    digest_as_json,
    hit_as_json,
    listing_as_json,
    page_as_json,
    render_digest,
    render_hits,
    render_listing,
    render_page,
)
from pgrecall.sessions.scope import SessionFilter, parse_projects, parse_roles, parse_since, split_names
from pgrecall.sessions.search import notes_on_missing_words, search_turns
from pgrecall.sessions.statuses import notes_when_empty


def search(context: Context, request: SearchSessions) -> Reply:
    scope, limit = _scope(context, request), min(_at_least(1, "limit", request.limit), MOST_HITS)
    with synced(context):
        hits = search_turns(context.db, context.settings, request.query, scope, limit)
    missing = notes_on_missing_words(request.query, hits) if hits else notes_when_empty(context.db, context.settings)
    context.notes += missing
    return _quoted(partial(render_hits, hits), lambda: {"hits": list(map(hit_as_json, hits))})


def listing(context: Context, request: ListSessions) -> Reply:
    scope = _scope(context, request)
    span = _at_least(0, "offset", request.offset), _at_least(1, "limit", request.limit)
    with synced(context):
        found = list_sessions(context.db, context.settings, scope, *span)
    context.notes += [] if found.total else notes_when_empty(context.db, context.settings)
    return _quoted(partial(render_listing, found), partial(listing_as_json, found))


def page(context: Context, request: ShowSession) -> Reply:
    roles = ("user",) if request.only_human else parse_roles(request.roles)
    limit = None if request.limit is None else _at_least(1, "limit", request.limit)
    with synced(context):
        session = find_session(context.db, context.settings, request.session_id, request.agent)
    if request.digest:
        digest = digest_of(context.db, session)
        return _quoted(partial(render_digest, digest), partial(digest_as_json, digest))
    offset = _at_least(0, "offset", request.offset)
    if request.tail is not None:
        limit = _at_least(1, "tail", request.tail)
        offset = start_of_tail(context.db, session, limit, roles)
    found = read_page(context.db, session, offset, limit, roles)
    return _quoted(partial(render_page, found), partial(page_as_json, found))


@contextmanager
def synced(context: Context, ask_agents: bool = False) -> Iterator[None]:
    """Bring the history up to agents' files. Why it may be behind goes into the notes, and into a NotFound."""
    behind = refusal(context.settings)
    if not behind and context.updater and context.db.writable:
        try:
            context.updater.sync_transcripts(context, ask_agents)
        except DatabaseUnavailable:
            raise
        except PgrecallError as error:
            behind = f"The latest turns may be missing. {str(error).rstrip('.')}."
    context.progress.stage("")
    context.notes += filter(None, [behind])
    try:
        yield
    except NotFound as error:
        raise NotFound(" ".join(filter(None, [behind, str(error)]))) from None


def _scope(context: Context, request: AboutSessions) -> SessionFilter:
    since, roles = parse_since(request.since, context.now), parse_roles(request.roles)
    agents, projects = split_names(request.agents), parse_projects(request.projects, context.cwd)
    return SessionFilter(agents, projects, request.file, since, roles, request.subagents, request.min_turns)


def _quoted(text: Callable[[int], str], json: Callable[[], Mapping[str, Any]]) -> Reply:
    return Reply(text, json, QUOTED, is_quoted=True)


def _at_least(least: int, name: str, value: int) -> int:
    if value < least:
        raise UsageError(f"`{name}` is {value}; use {least} or more.")
    return value
