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
folders AS (UPDATE pgrecall.session_folders SET project_id = %(target)s WHERE project_id = %(source)s),
tasks AS (UPDATE pgrecall.tasks SET project_id = %(target)s WHERE project_id = %(source)s RETURNING id)
SELECT count(*) FROM tasks;

-- name: hand_over_memories
SELECT pgrecall.hand_over_memories(%(source)s, %(target)s)::text;

-- name: drop_empty_scope
DELETE FROM pgrecall.memory_scopes WHERE id = %(scope)s;
