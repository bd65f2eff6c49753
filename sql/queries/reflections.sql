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
