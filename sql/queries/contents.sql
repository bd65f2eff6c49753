-- name: stored
-- A content that a teammate stored in private has no postings that this role may read, so it is parsed again.
SELECT hash, id, id IN (SELECT unnest(content_ids) FROM pgrecall.segments WHERE project_id = %(project)s)
FROM pgrecall.stored_contents(%(project)s, %(hashes)s);

-- name: add_segment
-- It returns the sizes of this role's other private segments, which say whether a merge is due.
WITH recorded AS (UPDATE pgrecall.projects SET last_content_id = %(last_id)s WHERE id = %(project)s AND last_content_id < %(last_id)s)
SELECT ARRAY(SELECT entries FROM pgrecall.segments WHERE project_id = %(project)s AND owner = current_user AND NOT shared),
    pgrecall.add_segment(
        %(project)s, %(owner)s, %(shared)s, %(content_ids)s, %(terms)s, %(starts)s, %(sizes)s, %(packed)s
    )::text;

-- name: segments
-- Those that this role may rewrite.
SELECT id, owner, shared, entries, content_ids FROM pgrecall.segments
WHERE project_id = %(project)s AND (owner = current_user OR NOT row_security_active('pgrecall.segments'))
ORDER BY entries;

-- name: segment_postings
SELECT term, entries FROM pgrecall.postings WHERE project_id = %(project)s AND segment_id = ANY (%(segments)s);

-- name: delete_segments
DELETE FROM pgrecall.segments WHERE project_id = %(project)s AND id = ANY (%(segments)s);

-- name: add
SELECT pgrecall.add_contents(%(project)s, %(recipe)s, %(machine)s, %(added)s)::text;
