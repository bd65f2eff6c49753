-- name: add_model
INSERT INTO pgrecall.models (provider, name, dimensions) VALUES (%(provider)s, %(name)s, %(dimensions)s)
ON CONFLICT DO NOTHING;

-- name: set_project_model
UPDATE pgrecall.projects SET model_id = (
    SELECT id FROM pgrecall.models WHERE (provider, name, dimensions) = (%(provider)s, %(name)s, %(dimensions)s)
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

-- name: stored
SELECT * FROM pgrecall.stored_vectors(%(project)s, %(model)s, %(digests)s);

-- name: lock
-- So that no two indexers lease one text. One whose lease ran out may still store it, and COPY can't skip a conflict.
SELECT pg_advisory_xact_lock(hashtext('pgrecall.vectors'), %(project)s)::text;

-- name: lenders
-- The other projects in which this checkout's folder or repository has been embedded with the same model.
SELECT DISTINCT c.project_id FROM pgrecall.checkouts k, pgrecall.checkouts c
WHERE k.id = %(checkout)s AND c.project_id <> k.project_id AND c.embedded_model_id = %(model)s AND c.embedded > 0
    AND (c.owner = current_user OR c.published) AND (
        (c.machine, c.folder) = (k.machine, k.folder)
        OR split_part(c.repository, ' ', 3) = nullif(split_part(k.repository, ' ', 3), '')
    );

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

-- name: take_lease
-- By the database's clock, since the machines' own may differ.
INSERT INTO pgrecall.embedding_leases (project_id, checkout_id, digests, expires_at)
VALUES (%(project)s, %(checkout)s, %(digests)s, clock_timestamp() + make_interval(secs => %(seconds)s))
ON CONFLICT (project_id, checkout_id) DO UPDATE SET digests = excluded.digests, expires_at = excluded.expires_at;

-- name: renew_lease
UPDATE pgrecall.embedding_leases SET expires_at = clock_timestamp() + make_interval(secs => %(seconds)s)
WHERE project_id = %(project)s AND checkout_id = %(checkout)s;

-- name: release_lease
DELETE FROM pgrecall.embedding_leases WHERE project_id = %(project)s AND checkout_id = %(checkout)s;

-- name: settled_width
-- Another indexer may have had the first answer from a server that chooses its own width.
SELECT m.id, m.dimensions FROM pgrecall.projects p JOIN pgrecall.models m ON m.id = p.model_id
WHERE p.id = %(project)s AND (m.provider, m.name) = (%(provider)s, %(name)s) AND m.dimensions > 0;

-- name: link
-- A file that left the checkout while its text was being embedded gets no link.
INSERT INTO pgrecall.window_vectors (project_id, model_id, path, content_hash, number, digest)
SELECT %(project)s, %(model)s, w.path, w.hash, w.number, w.digest
FROM unnest(%(paths)s::text[], %(hashes)s::bytea[], %(numbers)s::integer[], %(digests)s::bytea[])
    w (path, hash, number, digest)
WHERE w.hash = (
    SELECT content_hash FROM pgrecall.files f
    WHERE (f.project_id, f.checkout_id, f.path) = (%(project)s, %(checkout)s, w.path COLLATE "C")
)
ON CONFLICT DO NOTHING;

-- name: recount
-- The published checkout's vectors arrive through whichever checkout shares its files.
UPDATE pgrecall.checkouts k SET embedded_model_id = %(model)s, embedded = (
    SELECT coalesce(sum((
        SELECT count(*) FROM pgrecall.window_vectors w
        WHERE (w.project_id, w.content_hash, w.model_id, w.path) = (f.project_id, f.content_hash, %(model)s, f.path)
    )), 0)
    FROM pgrecall.files f WHERE f.project_id = k.project_id AND f.checkout_id = k.id AND f.content_hash IS NOT NULL
)
WHERE project_id = %(project)s AND (
    id = %(checkout)s OR published AND (embedded < windows OR embedded_model_id IS DISTINCT FROM %(model)s)
);

-- name: count_progress
-- An estimate that stays short of the total, which only `recount` may declare.
UPDATE pgrecall.checkouts SET embedded = greatest(least(embedded + %(linked)s, windows - 1), 0) WHERE id = %(checkout)s;

-- name: lacks_index
SELECT to_regclass('pgrecall.vectors_hnsw_' || %(model)s::integer) IS NULL;

-- name: reserve_memory
-- A build slows many times over once the graph outgrows its memory. 128 MB holds about 100,000 vectors of 384.
SELECT set_config('maintenance_work_mem', '128MB', true)
WHERE pg_size_bytes(current_setting('maintenance_work_mem')) < pg_size_bytes('128MB');

-- name: create_index
SELECT pgrecall.create_vector_index(%(model)s)::text;

-- name: has_other_models
SELECT EXISTS (
    SELECT FROM pgrecall.models m, pgrecall.projects p
    WHERE p.id = %(project)s AND m.id <> p.model_id
        AND (SELECT true FROM pgrecall.vectors v WHERE v.project_id = p.id AND v.model_id = m.id LIMIT 1)
);
