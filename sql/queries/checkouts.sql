-- name: find
-- The reader's checkouts: those at any of some folders on this machine, of one project, or all.
SELECT c.id, p.id, p.name, p.generation, c.published, c.machine, c.folder, c.options, c.send_to, c.repository,
    c.recipe, c.fingerprint, c.version, c.complete, c.files, c.windows,
    CASE WHEN c.embedded_model_id = p.model_id THEN c.embedded ELSE 0 END, c.commit_sha, c.bound_at, c.indexed_at,
    m.id, m.provider, m.name, m.dimensions, m.prefixes
FROM pgrecall.checkouts c
JOIN pgrecall.projects p ON p.id = c.project_id
LEFT JOIN pgrecall.models m ON m.id = p.model_id
WHERE (c.owner = current_user OR c.published)
    AND (%(all)s OR c.id = %(id)s OR p.name = %(project)s OR c.machine = %(machine)s AND c.folder = ANY (%(folders)s));

-- name: project_names
SELECT name FROM pgrecall.projects ORDER BY name;

-- name: unclaimed_names
-- Projects that were made by name, for their memories, and have never had a folder.
SELECT name FROM pgrecall.projects p
WHERE last_content_id = 0 AND NOT EXISTS (SELECT FROM pgrecall.project_keys WHERE project_id = p.id)
    AND NOT EXISTS (SELECT FROM pgrecall.checkouts WHERE project_id = p.id)
    AND NOT EXISTS (SELECT FROM pgrecall.project_places WHERE project_id = p.id);

-- name: projects_by_key
SELECT k.key, p.name FROM pgrecall.project_keys k JOIN pgrecall.projects p ON p.id = k.project_id
WHERE k.key = ANY (%(keys)s);

-- name: lock_bindings
-- So that two first runs in one repository make one project.
SELECT pg_advisory_xact_lock(hashtext('pgrecall.bindings'));

-- name: ensure_project
WITH added AS (INSERT INTO pgrecall.projects (name) VALUES (%(name)s) ON CONFLICT DO NOTHING RETURNING id)
SELECT id FROM added UNION ALL SELECT id FROM pgrecall.projects WHERE name = %(name)s;

-- name: claim_key
INSERT INTO pgrecall.project_keys (key, project_id) VALUES (%(key)s, %(project)s)
ON CONFLICT (key) DO UPDATE SET project_id = excluded.project_id
WHERE %(take_over)s AND project_keys.project_id <> excluded.project_id;

-- name: bind
INSERT INTO pgrecall.checkouts (project_id, machine, folder, options, repository, bound_at)
VALUES (%(project)s, %(machine)s, %(folder)s, %(options)s::jsonb, %(repository)s, clock_timestamp())
ON CONFLICT (machine, folder, owner, project_id) DO UPDATE
SET options = excluded.options, bound_at = excluded.bound_at
RETURNING id;

-- name: record_repository
WITH k AS (UPDATE pgrecall.checkouts SET repository = %(repository)s WHERE id = %(checkout)s RETURNING *)
UPDATE pgrecall.project_places l SET repository = k.repository FROM k
WHERE (l.owner, l.machine, l.root, l.project_id) = (k.owner, k.machine, k.folder, k.project_id);

-- name: record_consent
UPDATE pgrecall.checkouts SET send_to = %(send_to)s WHERE id = %(checkout)s;

-- name: forget_model
UPDATE pgrecall.projects SET model_id = NULL WHERE id = %(project)s AND NOT pgrecall.has_vectors(id);

-- name: make_latest
-- Writes nothing when it already is. It returns the files that may be garbled, which the same run reports.
WITH latest AS (
    UPDATE pgrecall.checkouts k SET indexed_at = now()
    WHERE id = %(checkout)s AND EXISTS (
        SELECT FROM pgrecall.checkouts c
        WHERE c.project_id = k.project_id AND c.owner = k.owner AND NOT c.published AND c.indexed_at > k.indexed_at
    )
)
SELECT path FROM pgrecall.files
WHERE project_id = %(project)s AND checkout_id = %(checkout)s AND may_be_garbled ORDER BY path;

-- name: drop_checkout
-- With the keys of its path, which would hand the project to the next repository there.
WITH released AS (DELETE FROM pgrecall.project_keys WHERE project_id = %(project)s AND key = ANY (%(keys)s))
DELETE FROM pgrecall.checkouts WHERE id = %(checkout)s;

-- name: lock_project
-- Writers of one project's contents and segments take turns. Readers never wait.
SELECT last_content_id FROM pgrecall.projects WHERE id = %(project)s FOR NO KEY UPDATE;

-- name: next_generation
UPDATE pgrecall.projects SET generation = generation + 1 WHERE id = %(project)s;

-- name: stored_files
SELECT path, content_hash, skip_reason, stamp FROM pgrecall.files
WHERE project_id = %(project)s AND checkout_id = %(checkout)s;

-- name: sibling_files
-- Of the reader's other checkout that was indexed last.
SELECT path, content_hash, stamp FROM pgrecall.files
WHERE project_id = %(project)s AND content_hash IS NOT NULL AND checkout_id = (
    SELECT id FROM pgrecall.checkouts
    WHERE project_id = %(project)s AND id <> %(checkout)s AND owner = current_user AND complete AND NOT published
    ORDER BY indexed_at DESC LIMIT 1
);

-- name: skipped_files
SELECT path, skip_reason FROM pgrecall.files
WHERE project_id = %(project)s AND checkout_id = %(checkout)s AND skip_reason IS NOT NULL ORDER BY path;

-- name: citations
SELECT m.id, (position - 1)::integer, cited
FROM pgrecall.memory_scopes s JOIN pgrecall.memories m ON m.scope_id = s.id,
    jsonb_array_elements(m.citations) WITH ORDINALITY c (cited, position)
WHERE s.project_id = %(project)s AND (s.owner IS NULL OR s.owner = current_user);

-- name: renew_citation
-- No edit of the memory, so it gets no event. Someone may have replaced its citations meanwhile.
UPDATE pgrecall.memories SET citations = jsonb_set(citations, ARRAY[%(position)s::text], %(cited)s::jsonb)
WHERE id = %(memory)s AND citations -> %(position)s::integer ->> 'path' = %(path)s;

-- name: delete_files
DELETE FROM pgrecall.files
WHERE project_id = %(project)s AND checkout_id = %(checkout)s AND path IN (SELECT unnest(%(paths)s::text[]));

-- name: is_published
-- Whether publishing this checkout as this commit would change nothing.
SELECT (p.commit_sha, p.options, p.recipe, p.files) = (%(sha)s, c.options, c.recipe, c.files) AND NOT EXISTS (
    SELECT path, content_hash FROM pgrecall.files WHERE project_id = p.project_id AND checkout_id = p.id
    EXCEPT SELECT path, content_hash FROM pgrecall.files WHERE project_id = c.project_id AND checkout_id = c.id
)
FROM pgrecall.checkouts c, pgrecall.checkouts p WHERE c.id = %(checkout)s AND p.project_id = %(project)s AND p.published;

-- name: delete_checkouts
-- The policies keep a team member to their own and the published one.
DELETE FROM pgrecall.checkouts WHERE project_id = %(project)s;

-- name: collect_garbage
SELECT pgrecall.collect_garbage(%(project)s, %(recipe)s)::text;

-- name: rebuild_stale_vector_indexes
SELECT pgrecall.rebuild_stale_vector_indexes()::text;

-- name: refresh_statistics
SELECT pgrecall.refresh_statistics()::text;

-- name: project_id
SELECT id FROM pgrecall.projects WHERE name = %(name)s;

-- name: change_file_list
SELECT pgrecall.change_file_list(
    %(project)s, %(checkout)s, %(removed)s, %(added)s, %(complete)s, %(fingerprint)s, %(recipe)s, %(model)s
)::text;

-- name: publish
SELECT pgrecall.publish(%(project)s, %(checkout)s, %(options)s, %(sha)s, %(committed_at)s);
