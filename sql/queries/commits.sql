-- Each query names the owner, since the role that owns the tables is not bound by their policies.

-- name: state
SELECT stamp, version, cardinality(shas), pending, is_shallow FROM pgrecall.commit_lists
WHERE checkout_id = %(checkout)s AND owner = current_user AND project_id = %(project)s;

-- name: put_list
SELECT pgrecall.list_commits(%(project)s, %(checkout)s, %(stamp)s, %(shas)s, %(recipes)s, %(is_shallow)s);

-- name: advance
-- No row comes back if HEAD has moved meanwhile. The lock is that of `list_commits`.
UPDATE pgrecall.commit_lists SET pending = least(pending, %(pending)s), version = gen_random_uuid()
WHERE checkout_id = %(checkout)s AND owner = current_user AND project_id = %(project)s AND stamp = %(stamp)s
    AND (SELECT pg_advisory_xact_lock(hashtext('pgrecall.commits'), %(project)s::integer)::text) IS NOT NULL
RETURNING true;

-- name: put
INSERT INTO pgrecall.commits (project_id, sha, recipe, authored_at, message, files, paths, definitions, renames, terms)
SELECT %(project)s, decode(sha, 'hex'), recipe, at, message, files, paths, definitions, renames, decode(terms, 'hex')
FROM jsonb_to_recordset(%(commits)s::jsonb) AS given (
    sha text, recipe text, at timestamptz, message text, files integer, paths text[], definitions text[], renames jsonb,
    terms text
)
ON CONFLICT (project_id, owner, sha) DO UPDATE SET (recipe, message, files, paths, definitions, renames, terms) = (
    excluded.recipe, excluded.message, excluded.files, excluded.paths, excluded.definitions, excluded.renames,
    excluded.terms
);

-- name: terms
-- A checkout's commits, newest first.
SELECT c.* FROM pgrecall.commit_lists l, unnest(l.shas) WITH ORDINALITY listed (sha, place),
LATERAL (
    SELECT sha, terms, files, octet_length(message) FROM pgrecall.commits
    WHERE project_id = l.project_id AND owner = l.owner AND sha = listed.sha OFFSET 0
) c
WHERE l.checkout_id = %(checkout)s AND l.owner = current_user AND l.project_id = %(project)s ORDER BY listed.place;

-- name: by_sha
SELECT encode(sha, 'hex'), authored_at, message, files, paths, definitions, renames FROM pgrecall.commits
WHERE project_id = %(project)s AND owner = current_user AND sha = ANY (%(shas)s::bytea[]);

-- name: own
-- For `db redact`.
SELECT project_id, recipe, encode(sha, 'hex'), authored_at, message, files, paths, definitions, renames
FROM pgrecall.commits WHERE owner = current_user ORDER BY project_id, sha;

-- name: renew_versions
UPDATE pgrecall.commit_lists SET version = gen_random_uuid() WHERE owner = current_user;
