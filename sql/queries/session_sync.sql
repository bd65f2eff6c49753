-- Each query names the owner, since the role that owns the tables is not bound by their policies.

-- name: sources
SELECT id, path, stamp, exclusions FROM pgrecall.session_sources
WHERE owner = current_user AND machine = %(machine)s AND backend = %(backend)s;

-- name: bookmarks
SELECT id, bookmark FROM pgrecall.session_sources WHERE owner = current_user AND id = ANY (%(ids)s::bytea[]);

-- name: known_folders
-- Where Aider may have left a history.
SELECT folder FROM pgrecall.checkouts WHERE owner = current_user AND machine = %(machine)s
UNION SELECT unnest(ARRAY[folder, root]) FROM pgrecall.session_folders
WHERE owner = current_user AND machine = %(machine)s AND folder <> ''
ORDER BY 1;

-- name: save_sources
INSERT INTO pgrecall.session_sources (
    id, machine, agent, backend, path, stamp, bookmark, exclusions, status, damaged_lines, damaged_files,
    unknown_schemas, unknown_records, reason
)
SELECT id, %(machine)s, agent, backend, path, stamp, bookmark, exclusions, status, damaged_lines, damaged_files,
    unknown_schemas, unknown_records, reason
FROM json_populate_recordset(NULL::pgrecall.session_sources, %(rows)s::json)
ON CONFLICT (owner, id) DO UPDATE
SET path = excluded.path, stamp = excluded.stamp, bookmark = excluded.bookmark, exclusions = excluded.exclusions,
    status = excluded.status, damaged_lines = excluded.damaged_lines, damaged_files = excluded.damaged_files,
    unknown_schemas = excluded.unknown_schemas, unknown_records = excluded.unknown_records, reason = excluded.reason;

-- name: drop_sources
-- Their sessions stay.
DELETE FROM pgrecall.session_sources WHERE owner = current_user AND id = ANY (%(ids)s::bytea[]);

-- name: void_sources
UPDATE pgrecall.session_sources SET stamp = '', bookmark = NULL WHERE owner = current_user AND machine = %(machine)s;

-- name: acp_agents
SELECT agent FROM pgrecall.session_agents WHERE owner = current_user AND machine = %(machine)s AND backend = 'acp';

-- name: save_agents
-- Sorted, so that two syncs lock the rows in one order. Every search repeats it, so it doesn't wait for the disk.
WITH given AS (SELECT * FROM json_populate_recordset(NULL::pgrecall.session_agents, %(rows)s::json)),
dropped AS (
    DELETE FROM pgrecall.session_agents
    WHERE owner = current_user AND machine = %(machine)s AND backend = %(backend)s
        AND agent NOT IN (SELECT agent FROM given)
)
INSERT INTO pgrecall.session_agents (machine, agent, aliases, backend, enabled, stores)
SELECT %(machine)s, agent, aliases, %(backend)s, enabled, stores
FROM given, set_config('synchronous_commit', 'off', true) ORDER BY agent
ON CONFLICT (owner, machine, agent) DO UPDATE
SET aliases = excluded.aliases, backend = excluded.backend, enabled = excluded.enabled, stores = excluded.stores,
    synced_at = now();

-- name: lock_history
-- Until the transaction ends. It also tells readers that their cached outline is out of date.
INSERT INTO pgrecall.histories DEFAULT VALUES ON CONFLICT (owner) DO UPDATE SET version = gen_random_uuid()
RETURNING last_turn_id;

-- name: record_last_id
UPDATE pgrecall.histories SET last_turn_id = %(id)s WHERE owner = current_user;

-- name: record_terms_version
UPDATE pgrecall.histories SET terms_version = %(version)s WHERE owner = current_user;

-- name: set_outline
UPDATE pgrecall.sessions SET outline = %(outline)s WHERE owner = current_user AND id = %(session)s;

-- name: forgotten
SELECT agent, session_id FROM pgrecall.forgotten_sessions WHERE owner = current_user;

-- name: stored_sessions
SELECT w.*, s.* FROM unnest(%(agents)s::text[], %(ids)s::text[]) w (agent, session_id),
LATERAL (
    SELECT id, source, rank, files, outline, updated_at, title FROM pgrecall.sessions
    WHERE owner = current_user AND agent = w.agent AND session_id = w.session_id OFFSET 0
) s;

-- name: save_folders
INSERT INTO pgrecall.session_folders (machine, folder, root, name)
SELECT %(machine)s, * FROM unnest(%(folders)s::text[], %(roots)s::text[], %(names)s::text[]) ON CONFLICT DO NOTHING;

-- name: save_sessions
-- A reading that starts in the middle of a log brings no title, and a rewritten log may have lost its folder.
INSERT INTO pgrecall.sessions (
    agent, session_id, parent_id, is_subagent, title, machine, folder, branch, model, started_at, updated_at, resume,
    source, rank, turns, files, outline
)
SELECT agent, session_id, parent_id, is_subagent, title, %(machine)s, folder, branch, model, started_at, updated_at,
    resume, source, rank, turns, files, outline
FROM json_populate_recordset(NULL::pgrecall.sessions, %(rows)s::json)
ON CONFLICT (owner, agent, session_id) DO UPDATE
SET parent_id = excluded.parent_id, is_subagent = excluded.is_subagent,
    title = coalesce(nullif(excluded.title, ''), sessions.title),
    machine = CASE excluded.folder WHEN '' THEN sessions.machine ELSE excluded.machine END,
    folder = coalesce(nullif(excluded.folder, ''), sessions.folder),
    branch = coalesce(excluded.branch, sessions.branch), model = coalesce(excluded.model, sessions.model),
    started_at = least(sessions.started_at, excluded.started_at),
    updated_at = greatest(sessions.updated_at, excluded.updated_at),
    resume = excluded.resume, source = excluded.source, rank = excluded.rank, turns = excluded.turns,
    files = excluded.files, outline = excluded.outline
RETURNING agent, session_id, id;

-- name: delete_turns
DELETE FROM pgrecall.turns WHERE owner = current_user AND session = %(session)s AND number >= %(first)s;

-- name: texts
SELECT text FROM pgrecall.turns WHERE owner = current_user AND session = %(session)s ORDER BY number;

-- name: segments
SELECT id, entries FROM pgrecall.turn_segments WHERE owner = current_user ORDER BY entries;

-- name: add_segment
INSERT INTO pgrecall.turn_segments (entries) VALUES (%(entries)s) RETURNING id;

-- name: segment_postings
SELECT term, entries FROM pgrecall.turn_postings
WHERE owner = current_user AND segment_id = ANY (%(segments)s::bigint[]);

-- name: delete_segments
WITH postings AS (
    DELETE FROM pgrecall.turn_postings WHERE owner = current_user AND segment_id = ANY (%(segments)s::bigint[])
)
DELETE FROM pgrecall.turn_segments WHERE owner = current_user AND id = ANY (%(segments)s::bigint[]);

-- name: forget
-- With its subagents at any depth, and its folder unless another session has it.
WITH RECURSIVE family (session_id) AS (
    SELECT %(session_id)s::text
    UNION SELECT s.session_id FROM family f
    JOIN pgrecall.sessions s ON s.owner = current_user AND s.agent = %(agent)s AND s.parent_id = f.session_id
), gone AS (
    DELETE FROM pgrecall.sessions
    WHERE owner = current_user AND agent = %(agent)s AND session_id IN (SELECT session_id FROM family)
    RETURNING id, session_id, machine, folder
), turns AS (
    DELETE FROM pgrecall.turns WHERE owner = current_user AND session = ANY (ARRAY(SELECT id FROM gone))
), folders AS (
    DELETE FROM pgrecall.session_folders f
    WHERE owner = current_user AND (machine, folder) IN (SELECT machine, folder FROM gone) AND NOT EXISTS (
        SELECT FROM pgrecall.sessions s
        WHERE (s.owner, s.machine, s.folder) = (f.owner, f.machine, f.folder) AND s.id NOT IN (SELECT id FROM gone)
    )
), tombstones AS (
    INSERT INTO pgrecall.forgotten_sessions (agent, session_id) SELECT %(agent)s, session_id FROM gone
    ON CONFLICT DO NOTHING
)
SELECT count(*) FROM gone;
