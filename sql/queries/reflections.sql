-- name: add
INSERT INTO pgrecall.reflections (author, scope_id, at, summary_before, summary_after, changes)
VALUES (current_user, %(scope)s, %(now)s, %(before)s, %(after)s, %(changes)s::jsonb);

-- name: take_latest
-- Each is undone once, the newest first.
UPDATE pgrecall.reflections SET restored_at = %(now)s
WHERE scope_id = %(scope)s
    AND id = (SELECT max(id) FROM pgrecall.reflections WHERE scope_id = %(scope)s AND restored_at IS NULL)
RETURNING at, summary_before, summary_after, changes;

-- name: held_elsewhere
-- What the same person has saved in other projects, and may be one of these statements.
SELECT digest, scope_id, content FROM pgrecall.memories
WHERE scope_id IN (SELECT id FROM pgrecall.memory_scopes WHERE owner IS NULL AND id <> %(scope)s)
    AND digest IN (SELECT unnest(%(digests)s::text[])) AND author = current_user
    AND forgotten_at IS NULL AND superseded_by IS NULL AND (expires_at IS NULL OR expires_at > %(now)s);

-- name: summary_dates
SELECT * FROM pgrecall.summary_dates(%(scope)s);

-- name: ended_texts
-- What a scope's memories no longer say, with when each began and ended: the latest first.
WITH held AS NOT MATERIALIZED (
    SELECT id, content, created_at, forgotten_at, expires_at, superseded_by FROM pgrecall.memories WHERE scope_id = %(scope)s
)
SELECT left(text, 2000), since, until FROM (
    SELECT content, created_at, least(forgotten_at, expires_at) FROM held WHERE forgotten_at IS NOT NULL OR expires_at <= %(now)s
    UNION ALL
    SELECT content, created_at, coalesce((
        SELECT max(at) FROM pgrecall.memory_events WHERE memory_id = held.id AND before ? 'superseded_by'
    ), created_at)
    FROM held WHERE superseded_by IS NOT NULL
    UNION ALL
    SELECT e.before ->> 'content', held.created_at, e.at FROM pgrecall.memory_events e JOIN held ON held.id = e.memory_id
    WHERE e.before ? 'content'
) ended (text, since, until) ORDER BY until DESC LIMIT %(limit)s;
