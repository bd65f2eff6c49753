-- name: add_model
INSERT INTO pgrecall.models (provider, name, dimensions, prefixes)
VALUES (%(provider)s, %(name)s, %(dimensions)s, %(prefixes)s)
ON CONFLICT DO NOTHING;

-- name: set_project_model
UPDATE pgrecall.projects SET model_id = (
    SELECT id FROM pgrecall.models
    WHERE (provider, name, dimensions, prefixes) = (%(provider)s, %(name)s, %(dimensions)s, %(prefixes)s::text[])
) WHERE id = %(project)s RETURNING model_id;

-- name: project_has_vectors
SELECT pgrecall.has_vectors(%(project)s);

-- name: pending_files
SELECT f.path, c.hash, c.id, c.lines
FROM pgrecall.files f,
LATERAL (SELECT * FROM pgrecall.contents WHERE project_id = f.project_id AND hash = f.content_hash LIMIT 1) c
WHERE f.project_id = %(project)s AND f.checkout_id = %(checkout)s AND length(c.window_lengths) / 2 > (
    SELECT count(*) FROM pgrecall.window_vectors w
    WHERE (w.project_id, w.content_hash, w.model_id, w.path) = (f.project_id, f.content_hash, %(model)s, f.path)
)
ORDER BY f.path;

-- name: pending_among
-- The same for a few paths, with how many windows each lacks.
SELECT * FROM (
    SELECT f.path, c.hash, c.id, c.lines, length(c.window_lengths) / 2 - (
        SELECT count(*) FROM pgrecall.window_vectors w
        WHERE (w.project_id, w.content_hash, w.model_id, w.path) = (f.project_id, f.content_hash, %(model)s, f.path)
    ) AS lacking
    FROM pgrecall.files f,
    LATERAL (SELECT * FROM pgrecall.contents WHERE project_id = f.project_id AND hash = f.content_hash LIMIT 1) c
    WHERE f.project_id = %(project)s AND f.checkout_id = %(checkout)s AND f.path = ANY (%(paths)s::text[])
) files WHERE lacking > 0 ORDER BY path;

-- name: pending_windows
SELECT f.path, f.hash, w.number, CASE WHEN %(cards)s THEN w.card ELSE w.text END
FROM unnest(%(paths)s::text[], %(hashes)s::bytea[], %(contents)s::integer[]) f (path, hash, id),
LATERAL (SELECT * FROM pgrecall.windows WHERE project_id = %(project)s AND content_id = f.id OFFSET 0) w
WHERE NOT EXISTS (
    SELECT FROM pgrecall.window_vectors l
    WHERE (l.project_id, l.content_hash, l.model_id, l.path, l.number)
        = (%(project)s, f.hash, %(model)s, f.path COLLATE "C", w.number)
    OFFSET 0
);

-- name: lock
-- So that no vector is collected just as an indexer links a window to it. `claim_texts` and `store` take it too.
SELECT pg_advisory_xact_lock(hashtext('pgrecall.vectors'), %(project)s)::text;

-- name: borrow
INSERT INTO pgrecall.vectors (project_id, model_id, digest, embedding)
SELECT %(project)s, model_id, digest, embedding FROM pgrecall.vectors
WHERE project_id = ANY (%(lenders)s::integer[]) AND model_id = %(model)s AND digest = ANY (%(digests)s::bytea[])
ON CONFLICT DO NOTHING;

-- name: hand_over
-- Before a merged project is collected, so that its folders' texts are not paid for again.
WITH target AS (
    UPDATE pgrecall.projects SET model_id = coalesce(model_id, (SELECT model_id FROM pgrecall.projects WHERE id = %(source)s))
    WHERE id = %(target)s RETURNING model_id
)
INSERT INTO pgrecall.vectors (project_id, model_id, digest, embedding)
SELECT %(target)s, model_id, digest, embedding FROM pgrecall.vectors JOIN target USING (model_id)
WHERE project_id = %(source)s
ON CONFLICT DO NOTHING;

-- name: leased_elsewhere
SELECT * FROM pgrecall.leased_elsewhere(%(project)s, %(checkout)s, %(digests)s);

-- name: renew_lease
UPDATE pgrecall.embedding_leases SET expires_at = clock_timestamp() + make_interval(secs => %(seconds)s)
WHERE project_id = %(project)s AND checkout_id = %(checkout)s;

-- name: release_lease
DELETE FROM pgrecall.embedding_leases WHERE project_id = %(project)s AND checkout_id = %(checkout)s;

-- name: settled_width
-- Another indexer may have had the first answer from a server that chooses its own width.
SELECT m.id, m.dimensions FROM pgrecall.projects p JOIN pgrecall.models m ON m.id = p.model_id
WHERE p.id = %(project)s AND (m.provider, m.name) = (%(provider)s, %(name)s) AND m.dimensions > 0;

-- name: recount
SELECT pgrecall.recount_vectors(%(project)s, %(checkout)s, %(model)s)::text;

-- name: reserve_memory
-- A build slows many times over once the graph outgrows its memory. 128 MB holds about 100,000 vectors of 384.
SELECT set_config('maintenance_work_mem', '128MB', true)
WHERE pg_size_bytes(current_setting('maintenance_work_mem')) < pg_size_bytes('128MB');

-- name: create_index
SELECT pgrecall.create_vector_index(%(model)s)::text;

-- name: reuse
-- Links the windows whose text has a vector, unless their file has left the checkout. It returns those texts, and the
-- other projects in which this checkout's folder or repository has been embedded with the same model.
WITH stored AS (SELECT DISTINCT pgrecall.stored_vectors(%(project)s, %(model)s, %(uses)s::bytea[]) AS digest),
linked AS (
    INSERT INTO pgrecall.window_vectors (project_id, model_id, path, content_hash, number, digest)
    SELECT %(project)s, %(model)s, w.path, w.hash, w.number, w.digest
    FROM unnest(%(paths)s::text[], %(hashes)s::bytea[], %(numbers)s::integer[], %(uses)s::bytea[]) w (path, hash, number, digest)
    WHERE w.digest IN (SELECT digest FROM stored) AND w.hash = (
        SELECT content_hash FROM pgrecall.files f
        WHERE (f.project_id, f.checkout_id, f.path) = (%(project)s, %(checkout)s, w.path COLLATE "C")
    )
    ON CONFLICT DO NOTHING
)
SELECT ARRAY(SELECT digest FROM stored), ARRAY(
    SELECT DISTINCT c.project_id FROM pgrecall.checkouts k, pgrecall.checkouts c
    WHERE k.id = %(checkout)s AND c.project_id <> k.project_id AND c.embedded_model_id = %(model)s AND c.embedded > 0
        AND (c.owner = current_user OR c.published) AND (
            (c.machine, c.folder) = (k.machine, k.folder)
            OR split_part(c.repository, ' ', 3) = nullif(split_part(k.repository, ' ', 3), '')
        )
);

-- name: claim
SELECT * FROM pgrecall.claim_texts(%(project)s, %(checkout)s, %(model)s, %(digests)s, %(seconds)s);

-- name: store
-- An indexer whose lease ran out may store a text again. The count stays short of the total, which only `recount` may
-- declare.
WITH turn AS (SELECT pg_advisory_xact_lock(hashtext('pgrecall.vectors'), %(project)s)::text),
stored AS (
    INSERT INTO pgrecall.vectors (project_id, model_id, digest, embedding)
    SELECT %(project)s, %(model)s, unnest(%(digests)s::bytea[]), unnest(%(embeddings)s::{vector}.halfvec[])
    WHERE EXISTS (SELECT FROM turn)
    ON CONFLICT DO NOTHING
),
linked AS (
    INSERT INTO pgrecall.window_vectors (project_id, model_id, path, content_hash, number, digest)
    SELECT %(project)s, %(model)s, w.path, w.hash, w.number, w.digest
    FROM unnest(%(paths)s::text[], %(hashes)s::bytea[], %(numbers)s::integer[], %(uses)s::bytea[]) w (path, hash, number, digest)
    WHERE EXISTS (SELECT FROM turn) AND w.hash = (
        SELECT content_hash FROM pgrecall.files f
        WHERE (f.project_id, f.checkout_id, f.path) = (%(project)s, %(checkout)s, w.path COLLATE "C")
    )
    ON CONFLICT DO NOTHING
)
UPDATE pgrecall.checkouts SET embedded = greatest(least(embedded + cardinality(%(numbers)s::integer[]), windows - 1), 0)
WHERE id = (SELECT id FROM pgrecall.checkouts WHERE id = %(checkout)s AND EXISTS (SELECT FROM turn) FOR NO KEY UPDATE SKIP LOCKED);

-- name: chores
-- Whether the model's index is missing, and whether the project has another model's vectors.
SELECT to_regclass('pgrecall.vectors_hnsw_' || %(model)s::integer) IS NULL, EXISTS (
    SELECT FROM pgrecall.models m, pgrecall.projects p
    WHERE p.id = %(project)s AND m.id <> p.model_id
        AND (SELECT true FROM pgrecall.vectors v WHERE v.project_id = p.id AND v.model_id = m.id LIMIT 1)
);
