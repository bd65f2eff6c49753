-- name: traces
-- Enough to recognise what has been imported before: all of some scopes, and any memory with one of these origins or ids.
SELECT m.id, p.name, m.author, m.provenance ->> 'origin', coalesce(m.provenance ->> 'source_digest', m.provenance ->> 'digest'),
    m.provenance ->> 'digest', left(encode(sha256(convert_to(m.content, 'UTF8')), 'hex'), 32),
    m.private OR m.author <> current_user OR EXISTS (
        SELECT FROM pgrecall.memory_events e
        WHERE e.memory_id = m.id AND (e.before ? 'private' OR e.author <> m.author AND e.action IN ('restated', 'edited'))
    ),
    EXISTS (SELECT FROM pgrecall.memory_events e WHERE e.memory_id = m.id AND e.before -> 'project' = 'null')
FROM pgrecall.memories m
JOIN pgrecall.memory_scopes s ON s.id = m.scope_id
LEFT JOIN pgrecall.projects p ON p.id = s.project_id
WHERE (s.owner IS NULL OR s.owner = current_user) AND (
    m.scope_id = ANY (%(scopes)s::integer[])
    OR m.provenance ->> 'origin' IN (SELECT unnest(%(origins)s::text[]))
    OR m.id IN (SELECT unnest(%(ids)s::text[]))
)
ORDER BY m.created_at, m.id;

-- name: taken_ids
SELECT pgrecall.taken_memory_ids(%(ids)s::text[]);
