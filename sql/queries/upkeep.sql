-- name: due_projects
-- Those with a folder on this machine that is due a visit, those that only their leftovers keep in being, and those
-- with drafts to look at. The flag is for the first two.
SELECT * FROM (
    SELECT id, name, EXISTS (
        SELECT FROM pgrecall.checkouts
        WHERE project_id = p.id AND machine = %(machine)s AND owner = current_user AND visited_at <= %(since)s
    ) OR collected_at <= %(since)s AND (
        EXISTS (SELECT FROM pgrecall.segments WHERE project_id = p.id AND owner = current_user)
        OR EXISTS (SELECT FROM pgrecall.checkouts WHERE project_id = p.id AND owner = current_user AND NOT published)
    ) AS is_due
    FROM pgrecall.projects p
) p
WHERE is_due OR EXISTS (SELECT FROM pgrecall.unused_drafts(id, %(machine)s, %(draft_cutoff)s))
ORDER BY id;

-- name: lock_unless_busy
-- Upkeep can wait for another day rather than for an indexer.
SELECT id FROM pgrecall.projects WHERE id = %(project)s FOR NO KEY UPDATE SKIP LOCKED;

-- name: record_visit
-- A checkout that has been indexed since it was missed has come back in between.
UPDATE pgrecall.checkouts SET visited_at = %(now)s, gone_since = CASE
    WHEN NOT %(gone)s THEN NULL WHEN gone_since >= indexed_at THEN gone_since ELSE %(now)s
END
WHERE id = %(checkout)s RETURNING gone_since;

-- name: collect_unused
SELECT pgrecall.collect_unused(%(project)s, %(cutoff)s, %(now)s)::text;

-- name: deleted_contents
SELECT pgrecall.deleted_contents(%(project)s);

-- name: unused_drafts
SELECT id, blobs FROM pgrecall.unused_drafts(%(project)s, %(machine)s, %(cutoff)s);

-- name: collect_drafts
SELECT pgrecall.collect_drafts(%(project)s, %(machine)s, %(cutoff)s, %(drafts)s, %(committed)s)::text;

-- name: drop_abandoned_checkouts
SELECT pgrecall.drop_abandoned_checkouts(%(project)s, %(machine)s, %(cutoff)s, %(now)s)::text;
