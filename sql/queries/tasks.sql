-- name: put
INSERT INTO pgrecall.tasks
SELECT * FROM jsonb_populate_record(NULL::pgrecall.tasks, %(task)s::jsonb || jsonb_build_object(
    'project_id', (SELECT id FROM pgrecall.projects WHERE name = %(project)s),
    'author', coalesce(nullif(%(author)s::text, ''), current_user)
))
ON CONFLICT (id) DO UPDATE SET (title, description, status, priority, notes, updated_at, completed_at) = (
    excluded.title, excluded.description, excluded.status, excluded.priority, excluded.notes, excluded.updated_at,
    excluded.completed_at
)
RETURNING author;

-- name: lock_with_prefix
SELECT to_jsonb(t) || jsonb_build_object('project', p.name)
FROM pgrecall.tasks t JOIN pgrecall.projects p ON p.id = t.project_id
WHERE t.id >= %(prefix)s AND t.id < %(prefix)s || 'g' ORDER BY t.id LIMIT 6 FOR NO KEY UPDATE OF t;

-- name: with_prefix
SELECT to_jsonb(t) || jsonb_build_object('project', p.name)
FROM pgrecall.tasks t JOIN pgrecall.projects p ON p.id = t.project_id
WHERE t.id >= %(prefix)s AND t.id < %(prefix)s || 'g' ORDER BY t.id LIMIT 6;

-- name: latest
-- What a search reads: the open ones, then those that were done last.
SELECT to_jsonb(t) || jsonb_build_object('project', p.name)
FROM pgrecall.tasks t JOIN pgrecall.projects p ON p.id = t.project_id
WHERE %(projects)s::text[] IS NULL OR p.name = ANY (%(projects)s::text[])
ORDER BY t.status = 'done', t.updated_at DESC LIMIT %(limit)s;

-- name: list
SELECT to_jsonb(t) || jsonb_build_object('project', p.name), count(*) OVER ()
FROM pgrecall.tasks t JOIN pgrecall.projects p ON p.id = t.project_id
WHERE (%(project)s::text IS NULL OR p.name = %(project)s) AND t.status = ANY (%(statuses)s::text[])
ORDER BY array_position('{active,blocked,pending,done}', t.status), t.completed_at DESC, t.priority, t.created_at DESC
LIMIT %(limit)s;
