-- name: scopes
-- Those of the named projects, or of all, and the reader's global one. The test of the owner binds the tables' owner too.
SELECT s.id, p.name, s.summary, s.last_document, s.documents, s.terms, s.owner IS NULL, s.terms_version
FROM pgrecall.memory_scopes s LEFT JOIN pgrecall.projects p ON p.id = s.project_id
WHERE (s.owner IS NULL OR s.owner = current_user) AND (p.id IS NULL OR p.name = ANY (%(projects)s::text[]) OR %(all)s)
ORDER BY p.name, s.owner NULLS FIRST;

-- name: add_scope
INSERT INTO pgrecall.memory_scopes (project_id, owner)
SELECT id, CASE WHEN NOT %(shared)s THEN current_user END FROM pgrecall.projects WHERE name = %(project)s
UNION ALL SELECT NULL, current_user WHERE %(project)s::text IS NULL
ON CONFLICT DO NOTHING;

-- name: lock_scope
SELECT s.id, %(project)s::text, s.summary, s.last_document, s.documents, s.terms, s.owner IS NULL, s.terms_version
FROM pgrecall.memory_scopes s
WHERE CASE WHEN %(shared)s THEN s.owner IS NULL ELSE s.owner = current_user END AND (
    s.project_id = (SELECT id FROM pgrecall.projects WHERE name = %(project)s)
    OR %(project)s::text IS NULL AND s.project_id IS NULL
)
FOR NO KEY UPDATE;

-- name: set_summary
UPDATE pgrecall.memory_scopes SET summary = %(summary)s WHERE id = %(scope)s;

-- name: withdraw
SELECT pgrecall.withdraw_memory(%(scope)s, %(id)s, %(text)s)::text;

-- name: count_documents
UPDATE pgrecall.memory_scopes
SET last_document = last_document + %(added)s, documents = documents + %(added)s - %(removed)s, terms = terms + %(terms)s
WHERE id = %(scope)s RETURNING last_document;

-- name: add
INSERT INTO pgrecall.memories SELECT * FROM jsonb_populate_recordset(NULL::pgrecall.memories, %(records)s::jsonb);

-- name: replace
UPDATE pgrecall.memories m SET (
    scope_id, document, digest, content, wordings, category, importance, tags, entities, pinned, citations, decision,
    times_saved, source, provenance, updated_at, affirmed_at, expires_at, forgotten_at, superseded_by, private, forgotten_by
) = (
    n.scope_id, n.document, n.digest, n.content, n.wordings, n.category, n.importance, n.tags, n.entities, n.pinned,
    n.citations, n.decision, n.times_saved, n.source, n.provenance, n.updated_at, n.affirmed_at, n.expires_at,
    n.forgotten_at, n.superseded_by, n.private, n.forgotten_by
)
FROM jsonb_populate_record(NULL::pgrecall.memories, %(record)s::jsonb) n WHERE m.id = %(id)s;

-- name: add_events
INSERT INTO pgrecall.memory_events (memory_id, at, author, action, reason, before)
SELECT memory_id, at, coalesce(nullif(author, ''), current_user), action, reason, before
FROM jsonb_populate_recordset(NULL::pgrecall.memory_events, %(events)s::jsonb);

-- name: events
SELECT memory_id, at, author, action, reason, before FROM pgrecall.memory_events
WHERE memory_id = ANY (%(ids)s::text[]) ORDER BY id;

-- name: with_prefix
SELECT record FROM pgrecall.memory_records WHERE id >= %(prefix)s AND id < %(prefix)s || 'g' ORDER BY id LIMIT 6;

-- name: with_ids
SELECT record FROM pgrecall.memory_records WHERE id = ANY (%(ids)s::text[]);

-- name: in_scopes
SELECT record FROM pgrecall.memory_records
WHERE scope_id = ANY (%(scopes)s::integer[]) AND (%(forgotten)s OR forgotten_at IS NULL)
ORDER BY scope_id, created_at, document, id;

-- name: restated
-- Among the project's private memories too, or an agent that saves one again would publish it.
SELECT record FROM pgrecall.memory_records
WHERE scope_id = ANY (ARRAY(
    SELECT s.id FROM pgrecall.memory_scopes s LEFT JOIN pgrecall.projects p ON p.id = s.project_id
    WHERE (s.owner IS NULL OR s.owner = current_user) AND (p.name = %(project)s OR %(project)s::text IS NULL AND s.project_id IS NULL)
)) AND digest = %(digest)s AND forgotten_at IS NULL AND superseded_by IS NULL
    AND (expires_at IS NULL OR expires_at > %(now)s) AND (decision IS NOT NULL) = %(is_decision)s
ORDER BY private, created_at;

-- name: ranked
-- Pins first, then importance times decay. `state` is current, superseded, forgotten (or expired), or kept: the first two.
SELECT (SELECT record FROM pgrecall.memory_records r WHERE r.id = page.id), total FROM (
    SELECT id, count(*) OVER () AS total, row_number() OVER (
        ORDER BY forgotten_at DESC, superseded_by IS NOT NULL, pinned DESC,
            CASE WHEN %(by_date)s THEN 0 ELSE round((importance * greatest(
                (%(floors)s::float8[])[kind],
                1 / (1 + greatest(extract(epoch FROM %(now)s - affirmed_at), 0) / 86400 / (%(scales)s::float8[])[kind])
            ))::numeric, 3) END DESC,
            affirmed_at DESC, document DESC
    ) AS place
    FROM pgrecall.memories, array_position(%(categories)s::text[], category) kind
    WHERE scope_id = ANY (%(scopes)s::integer[])
        AND CASE
            WHEN forgotten_at IS NOT NULL OR expires_at <= %(now)s THEN %(state)s = 'forgotten'
            WHEN superseded_by IS NOT NULL THEN %(state)s IN ('superseded', 'kept')
            ELSE %(state)s IN ('current', 'kept')
        END
        AND (%(category)s::text IS NULL OR category = %(category)s)
        AND (%(decisions)s::boolean IS NULL OR (decision IS NOT NULL) = %(decisions)s)
        AND (%(revisit)s::boolean IS NULL OR (decision -> 'revisit')::boolean = %(revisit)s)
        AND (cardinality(%(tags)s::text[]) = 0 OR ARRAY(SELECT lower(unnest(tags))) @> ARRAY(SELECT lower(unnest(%(tags)s::text[]))))
        AND (cardinality(%(entities)s::text[]) = 0 OR ARRAY(SELECT lower(unnest(entities))) && ARRAY(SELECT lower(unnest(%(entities)s::text[]))))
    ORDER BY place LIMIT %(limit)s
) page ORDER BY place;

-- name: statistics
SELECT p.name, category, count(*) FILTER (WHERE is_current), count(*) FILTER (WHERE is_current AND pinned),
    count(*) FILTER (WHERE is_current AND citations <> '[]'), count(*) FILTER (WHERE is_current AND decision IS NOT NULL),
    count(*) FILTER (WHERE state = 'superseded'), count(*) FILTER (WHERE state = 'expired'),
    count(*) FILTER (WHERE state = 'forgotten')
FROM pgrecall.memories m
JOIN pgrecall.memory_scopes s ON s.id = m.scope_id
LEFT JOIN pgrecall.projects p ON p.id = s.project_id,
LATERAL (
    SELECT CASE WHEN forgotten_at IS NOT NULL THEN 'forgotten' WHEN expires_at <= %(now)s THEN 'expired'
        WHEN superseded_by IS NOT NULL THEN 'superseded' ELSE 'current' END AS state
) standing, LATERAL (SELECT state = 'current' AS is_current) currency
WHERE s.id = ANY (%(scopes)s::integer[]) GROUP BY 1, 2 ORDER BY 1, 3 DESC, 2;

-- name: citing
-- The memories of `owner` that may cite some files: by path, which it spells as `cited`, or by content or symbol in case
-- the code has moved.
WITH shown AS MATERIALIZED (
    SELECT f.path, c.id, encode(c.hash, 'hex') AS hash FROM pgrecall.files f
    JOIN pgrecall.contents c ON (c.project_id, c.hash) = (f.project_id, f.content_hash)
    WHERE f.project_id = %(project)s AND f.checkout_id = %(checkout)s AND f.path = ANY (%(paths)s::text[])
)
SELECT record FROM pgrecall.memory_records
WHERE scope_id IN (
        SELECT s.id FROM pgrecall.memory_scopes s JOIN pgrecall.projects p ON p.id = s.project_id WHERE p.name = %(owner)s
    ) AND citations <> '[]' AND forgotten_at IS NULL AND superseded_by IS NULL
    AND (expires_at IS NULL OR expires_at > %(now)s)
    AND EXISTS (
        SELECT FROM jsonb_array_elements(citations) cited
        WHERE cited ->> 'path' = ANY (%(cited)s::text[]) OR cited ->> 'content_hash' IN (SELECT hash FROM shown)
            OR coalesce(cited ->> 'symbol', cited -> 'landmarks' ->> 0) IN (
                SELECT concat_ws('.', s.parent, s.name) FROM shown
                JOIN pgrecall.symbols s ON (s.project_id, s.content_id) = (%(project)s, shown.id)
            )
    )
ORDER BY pinned DESC, category IN ('gotcha', 'decision') DESC, importance DESC, affirmed_at DESC LIMIT 200;

-- name: superseded_by
SELECT id FROM pgrecall.memory_records WHERE superseded_by = %(id)s AND forgotten_at IS NULL ORDER BY id LIMIT 5;
