-- For `db redact`. Each kind of record has a query that gives its key, a name for people and its text as one object,
-- and one that puts that object back. The owner is named, since the role that owns the tables is not bound by policies.

-- name: memories
SELECT id, left(id, 8), record FROM pgrecall.memory_records ORDER BY id;

-- name: put_memories
UPDATE pgrecall.memories m
SET (document, digest, content, wordings, tags, entities, decision, provenance)
    = (n.document, n.digest, n.content, n.wordings, n.tags, n.entities, n.decision, n.provenance)
FROM jsonb_populate_record(NULL::pgrecall.memories, %(texts)s::jsonb) n WHERE m.id = %(key)s RETURNING true;

-- name: history
SELECT e.id, left(m.id, 8), jsonb_build_object('memory_id', m.id, 'reason', e.reason, 'before', e.before)
FROM pgrecall.memory_events e JOIN pgrecall.memory_records m ON m.id = e.memory_id ORDER BY e.id;

-- name: put_history
UPDATE pgrecall.memory_events e SET (reason, before) = (n.reason, n.before)
FROM jsonb_populate_record(NULL::pgrecall.memory_events, %(texts)s::jsonb) n
WHERE e.memory_id = n.memory_id AND e.id = %(key)s RETURNING true;

-- name: tasks
SELECT id, left(id, 8), jsonb_build_object('title', title, 'description', description, 'notes', notes)
FROM pgrecall.tasks ORDER BY id;

-- name: lock_tasks
SELECT FROM pgrecall.tasks ORDER BY id FOR NO KEY UPDATE;

-- name: put_tasks
UPDATE pgrecall.tasks t SET (title, description, notes) = (n.title, n.description, n.notes)
FROM jsonb_populate_record(NULL::pgrecall.tasks, %(texts)s::jsonb) n WHERE t.id = %(key)s RETURNING true;

-- name: summaries
SELECT s.id, p.name, jsonb_build_object('summary', s.summary)
FROM pgrecall.memory_scopes s JOIN pgrecall.projects p ON p.id = s.project_id WHERE s.owner IS NULL ORDER BY s.id;

-- name: put_summaries
UPDATE pgrecall.memory_scopes SET summary = %(texts)s::jsonb ->> 'summary' WHERE id = %(key)s RETURNING true;

-- name: reflections
SELECT r.id, p.name, jsonb_build_object('summary_before', summary_before, 'summary_after', summary_after, 'changes', changes)
FROM pgrecall.reflections r
JOIN pgrecall.memory_scopes s ON s.id = r.scope_id JOIN pgrecall.projects p ON p.id = s.project_id ORDER BY r.id;

-- name: put_reflections
UPDATE pgrecall.reflections r SET (summary_before, summary_after, changes) = (n.summary_before, n.summary_after, n.changes)
FROM jsonb_populate_record(NULL::pgrecall.reflections, %(texts)s::jsonb) n WHERE r.id = %(key)s RETURNING true;

-- name: erase_dead_postings
-- Release 0.1.0 only marked an edited memory's earlier terms as dead.
SELECT pgrecall.erase_memory_postings(
    %(scope)s,
    ARRAY(
        SELECT e.document FROM pgrecall.memory_postings p, pgrecall.memory_entries(p.entries) e
        WHERE p.scope_id = %(scope)s AND p.term = '#dead'
    ),
    ARRAY(SELECT DISTINCT term FROM pgrecall.memory_postings WHERE scope_id = %(scope)s AND term <> '#dead')
)::text;

-- name: sessions
SELECT id, session_id, title, outline FROM pgrecall.sessions WHERE owner = current_user ORDER BY id;

-- name: put_session
UPDATE pgrecall.sessions SET title = %(title)s, outline = %(outline)s WHERE owner = current_user AND id = %(session)s;

-- name: put_turns
UPDATE pgrecall.turns t SET text = n.text FROM unnest(%(numbers)s::integer[], %(texts)s::text[]) n (number, text)
WHERE t.owner = current_user AND t.session = %(session)s AND t.number = n.number;

-- name: projects
SELECT id FROM pgrecall.projects ORDER BY id;

-- name: older_windows
-- The files of a checkout that another version of the reader has read.
SELECT f.path, w.text FROM pgrecall.files f
JOIN pgrecall.contents c ON (c.project_id, c.hash) = (f.project_id, f.content_hash)
JOIN pgrecall.windows w ON (w.project_id, w.content_id) = (c.project_id, c.id)
WHERE f.project_id = %(project)s AND f.checkout_id = %(checkout)s AND NOT starts_with(c.recipe, %(reader)s)
ORDER BY f.path, w.number;

-- name: recount
-- After files were taken off a list. With no fingerprint, the next run reads them again.
UPDATE pgrecall.checkouts k SET version = version + 1, fingerprint = NULL, (files, windows) = (
    SELECT count(*), coalesce(sum(length(c.window_lengths) / 2), 0) FROM pgrecall.files f
    JOIN pgrecall.contents c ON (c.project_id, c.hash) = (f.project_id, f.content_hash)
    WHERE f.project_id = %(project)s AND f.checkout_id = k.id
)
WHERE id = %(checkout)s;
