-- Each query names the owner, since the role that owns the tables is not bound by their policies.

-- name: version
SELECT version FROM pgrecall.histories WHERE owner = current_user;

-- name: terms_version
SELECT terms_version FROM pgrecall.histories WHERE owner = current_user;

-- name: outlines
-- A fork starts when its parent did, and goes on for longer.
SELECT id, is_subagent, outline FROM pgrecall.sessions WHERE owner = current_user
ORDER BY started_at, updated_at, id;

-- name: postings
-- One statement, so that a merge of segments is seen whole or not at all.
SELECT p.term, p.entries
FROM pgrecall.turn_segments s,
LATERAL (
    SELECT term, entries FROM pgrecall.turn_postings
    WHERE owner = current_user AND segment_id = s.id AND term = ANY (%(terms)s::bigint[]) OFFSET 0
) p
WHERE s.owner = current_user;

-- name: matching
-- The places, in the two lists, of the turns that match every pattern.
SELECT w.place - 1
FROM unnest(%(sessions)s::integer[], %(numbers)s::integer[]) WITH ORDINALITY w (session, number, place),
LATERAL (
    SELECT text FROM pgrecall.turns WHERE owner = current_user AND session = w.session AND number = w.number OFFSET 0
) t
WHERE t.text ~* ALL (%(patterns)s::text[]);

-- name: turns_at
SELECT w.place - 1, t.*
FROM unnest(%(sessions)s::integer[], %(numbers)s::integer[]) WITH ORDINALITY w (session, number, place),
LATERAL (
    SELECT number, role, at, text FROM pgrecall.turns
    WHERE owner = current_user AND session = w.session AND number = w.number OFFSET 0
) t
ORDER BY w.place;

-- name: turns
SELECT number, role, at, text FROM pgrecall.turns
WHERE owner = current_user AND session = %(session)s AND number >= %(offset)s
    AND (%(roles)s::text[] IS NULL OR role = ANY (%(roles)s::text[]))
ORDER BY number LIMIT %(limit)s;

-- name: count_turns
SELECT count(*), count(*) FILTER (WHERE number >= %(offset)s) FROM pgrecall.turns
WHERE owner = current_user AND session = %(session)s AND (%(roles)s::text[] IS NULL OR role = ANY (%(roles)s::text[]));

-- name: by_id
-- A session can be resumed only while its agent still has it, and only on its own machine.
SELECT id, agent, session_id, parent_id, is_subagent, title, nullif(project, ''), nullif(folder, ''), branch, model,
    started_at, updated_at, turns, CASE WHEN NOT gone AND machine = %(machine)s THEN resume END, gone
FROM pgrecall.placed_sessions s,
LATERAL (SELECT count(*) = 0 AS gone FROM pgrecall.session_sources k WHERE k.owner = s.owner AND k.id = s.source) k
WHERE s.id = ANY (%(ids)s::integer[]);

-- name: with_prefix
SELECT id, session_id = %(prefix)s, NOT is_subagent FROM pgrecall.sessions
WHERE owner = current_user AND (session_id = %(prefix)s OR NOT %(exact)s AND starts_with(session_id, %(prefix)s))
ORDER BY updated_at DESC;

-- name: children
SELECT session_id FROM pgrecall.sessions
WHERE owner = current_user AND agent = %(agent)s AND parent_id = %(parent)s ORDER BY started_at, id;

-- name: chosen
-- A folder's name stands for a project only while no project has that name.
SELECT id FROM pgrecall.placed_sessions s, LATERAL (SELECT replace(s.folder, '\', '/') || '/' AS place) p
WHERE (%(agents)s::text[] IS NULL OR agent = ANY (%(agents)s::text[]))
    AND (
        %(any_project)s OR place ^@ ANY (%(folders)s::text[])
        OR project = ANY (%(projects)s::text[])
            AND (project_id IS NOT NULL OR project NOT IN (SELECT name FROM pgrecall.projects))
    )
    AND (%(file)s::text IS NULL OR EXISTS (
        SELECT FROM jsonb_object_keys(files) path WHERE strpos('/' || path || '/', %(file)s) > 0
    ))
    AND (%(since)s::timestamptz IS NULL OR updated_at >= %(since)s)
    AND (%(subagents)s OR NOT is_subagent) AND turns >= %(min_turns)s
    AND (%(hidden_too)s OR NOT (
        agent = ANY (%(excluded_agents)s::text[]) OR project = ANY (%(excluded_projects)s::text[])
        OR place ^@ ANY (%(excluded_folders)s::text[])
    ))
ORDER BY updated_at DESC, id DESC;

-- name: agent_names
SELECT unnest(aliases || agent), agent FROM pgrecall.session_agents WHERE owner = current_user
UNION SELECT agent, agent FROM pgrecall.sessions WHERE owner = current_user;

-- name: project_names
SELECT name FROM pgrecall.projects UNION SELECT name FROM pgrecall.session_folders WHERE owner = current_user;

-- name: unplaced_folders
-- Which project a folder belongs to can change only when a checkout or a project's key does.
WITH now AS MATERIALIZED (
    SELECT md5(concat((
        SELECT string_agg(project_id || ' ' || folder, E'\n' ORDER BY folder, bound_at) FROM pgrecall.checkouts
        WHERE owner = current_user AND machine = %(machine)s
    ), (SELECT string_agg(project_id || encode(key, 'hex'), '' ORDER BY key) FROM pgrecall.project_keys))) AS bindings
)
SELECT f.folder, now.bindings, now.bindings <> md5('') FROM pgrecall.session_folders f, now
WHERE f.owner = current_user AND f.machine = %(machine)s AND f.bindings <> now.bindings;

-- name: place
-- A folder that can no longer be traced, such as a deleted worktree, stays with the project that it had.
UPDATE pgrecall.session_folders SET project_id = coalesce(%(project)s, project_id), bindings = %(bindings)s
WHERE owner = current_user AND machine = %(machine)s AND folder = %(folder)s;

-- name: changes
SELECT id, (change ->> 0)::integer, (change ->> 1)::bigint
FROM pgrecall.placed_sessions s,
LATERAL (
    SELECT coalesce(
        nullif(files -> %(here)s::text, 'null'),
        CASE WHEN project_id = %(project)s THEN nullif(files -> (root || '/' || %(in_repository)s), 'null') END
    ) AS change
) c
WHERE change IS NOT NULL AND id IN (SELECT unnest(%(visible)s::integer[]))
ORDER BY 3 DESC, s.updated_at LIMIT %(limit)s;

-- name: statuses
-- Each agent that this machine looked for, or that has sessions from anywhere. The sources of a backend that it
-- no longer uses don't count. It avoids joins on the sources: without statistics, they are planned as nested loops.
WITH looked_for AS (SELECT * FROM pgrecall.session_agents WHERE owner = current_user AND machine = %(machine)s),
stored AS MATERIALIZED (
    SELECT agent, count(*) AS sessions, sum(turns) AS turns FROM pgrecall.sessions WHERE owner = current_user GROUP BY 1
), sources AS MATERIALIZED (
    SELECT agent, count(*) AS sources, array_agg(DISTINCT status) AS outcomes, sum(damaged_lines) AS damaged_lines,
        sum(damaged_files) AS damaged_files, sum(unknown_schemas) AS unknown_schemas,
        sum(unknown_records) AS unknown_records,
        (array_agg(reason ORDER BY status = 'ok', path) FILTER (WHERE reason <> ''))[1] AS reason
    FROM pgrecall.session_sources
    WHERE owner = current_user AND machine = %(machine)s
        AND backend = coalesce((SELECT jsonb_object_agg(agent, backend) FROM looked_for) ->> agent, backend)
    GROUP BY 1
)
SELECT agent, coalesce(enabled, true), coalesce(outcomes, '{}'), coalesce(backend, 'native'), coalesce(stores, '{}'),
    coalesce(sources, 0), coalesce(sessions, 0), coalesce(turns, 0), coalesce(damaged_lines, 0),
    coalesce(damaged_files, 0), coalesce(unknown_schemas, 0), coalesce(unknown_records, 0), coalesce(reason, ''),
    synced_at
FROM looked_for FULL JOIN stored USING (agent) LEFT JOIN sources USING (agent)
ORDER BY sessions DESC NULLS LAST, agent;

-- name: last_in_folder
-- The latest that a person had in this very work tree, with whichever agent.
SELECT id FROM pgrecall.placed_sessions
WHERE machine = %(machine)s AND (root = %(folder)s OR folder = %(folder)s) AND session_id <> %(current)s AND turns > 1
    AND id IN (SELECT unnest(%(visible)s::integer[]))
ORDER BY updated_at DESC, id DESC LIMIT 1;

-- name: files
SELECT files, root FROM pgrecall.placed_sessions WHERE id = %(session)s;

-- name: start_of_tail
SELECT coalesce(min(number), 0) FROM (
    SELECT number FROM pgrecall.turns
    WHERE owner = current_user AND session = %(session)s AND (%(roles)s::text[] IS NULL OR role = ANY (%(roles)s::text[]))
    ORDER BY number DESC LIMIT %(limit)s
) tail;
