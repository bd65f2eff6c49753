-- name: with_records
SELECT name FROM pgrecall.projects p
WHERE EXISTS (SELECT FROM pgrecall.tasks WHERE project_id = p.id) OR EXISTS (
    SELECT FROM pgrecall.memory_scopes s JOIN pgrecall.memories m ON m.scope_id = s.id WHERE s.project_id = p.id
)
ORDER BY name;

-- name: rename
UPDATE pgrecall.projects SET name = %(name)s WHERE id = %(project)s;

-- name: hand_over
-- With its keys, the target gets every folder and clone that would have found the source.
WITH keys AS (UPDATE pgrecall.project_keys SET project_id = %(target)s WHERE project_id = %(source)s),
places AS (
    INSERT INTO pgrecall.project_places (owner, machine, root, subfolder, project_id, repository)
    SELECT owner, machine, root, subfolder, %(target)s, repository FROM pgrecall.project_places
    WHERE project_id = %(source)s ON CONFLICT DO NOTHING
),
folders AS (UPDATE pgrecall.session_folders SET project_id = %(target)s WHERE project_id = %(source)s),
tasks AS (UPDATE pgrecall.tasks SET project_id = %(target)s WHERE project_id = %(source)s RETURNING id)
SELECT count(*) FROM tasks;

-- name: hand_over_memories
SELECT pgrecall.hand_over_memories(%(source)s, %(target)s)::text;

-- name: drop_empty_scope
DELETE FROM pgrecall.memory_scopes WHERE id = %(scope)s;

-- name: holdings
-- What a folder would lose sight of if it were given to another project.
SELECT (
    SELECT count(*) FROM pgrecall.memory_scopes s JOIN pgrecall.memories m ON m.scope_id = s.id
    WHERE s.project_id = %(project)s
) + (SELECT count(*) FROM pgrecall.tasks WHERE project_id = %(project)s) > 0,
    EXISTS (SELECT FROM pgrecall.session_folders WHERE project_id = %(project)s AND owner = current_user),
    pgrecall.is_used_by_others(%(project)s, current_user::text, %(machine)s);

-- name: places
SELECT l.root, l.subfolder, p.name, l.repository
FROM pgrecall.project_places l JOIN pgrecall.projects p ON p.id = l.project_id
WHERE l.owner = current_user AND l.machine = %(machine)s ORDER BY l.seen_at;

-- name: record_place
WITH project AS (SELECT id FROM pgrecall.projects WHERE name = %(project)s),
claimed AS (INSERT INTO pgrecall.project_keys (key, project_id) SELECT %(key)s, id FROM project ON CONFLICT DO NOTHING)
INSERT INTO pgrecall.project_places (machine, root, subfolder, project_id, repository)
SELECT %(machine)s, %(root)s, %(subfolder)s, id, %(repository)s FROM project
ON CONFLICT (owner, machine, root, subfolder, project_id) DO UPDATE SET repository = excluded.repository, seen_at = now();

-- name: release_key
DELETE FROM pgrecall.project_keys
WHERE key = %(key)s AND project_id = (SELECT id FROM pgrecall.projects WHERE name = %(project)s);

-- name: forget_place
DELETE FROM pgrecall.project_places
WHERE (owner, machine, root, subfolder) = (current_user, %(machine)s, %(root)s, %(subfolder)s)
    AND project_id = (SELECT id FROM pgrecall.projects WHERE name = %(project)s);

-- name: leave_place
-- When the user names the project in a folder, whichever repository is there now is the project's.
DELETE FROM pgrecall.project_places
WHERE (owner, machine, root, project_id) = (current_user, %(machine)s, %(root)s, %(project)s);

-- name: subfolders
-- The folders inside a repository, whichever it is, that have an index of their own.
SELECT DISTINCT options ->> 'subfolder' FROM pgrecall.checkouts
WHERE options ->> 'subfolder' <> '' AND (owner = current_user OR published);
