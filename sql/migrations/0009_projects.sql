-- Files in doubtful encodings, repositories that move, and projects that change their name.

-- The file was neither Unicode nor valid in an encoding that the user chose, so `index` names it.
ALTER TABLE pgrecall.files ADD COLUMN may_be_garbled boolean NOT NULL DEFAULT false;

-- Where a repository with no remote was last seen. Its keys come from its path, so this is what follows a move, and
-- what tells it from another repository put in its place. A project need have no checkout for that.
CREATE TABLE pgrecall.project_places (
    owner text NOT NULL DEFAULT current_user,
    machine text NOT NULL,
    -- The main work tree.
    root text NOT NULL,
    subfolder text NOT NULL,
    project_id integer NOT NULL REFERENCES pgrecall.projects ON DELETE CASCADE,
    -- As in `checkouts`.
    repository text NOT NULL,
    seen_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (owner, machine, root, subfolder, project_id)
);
ALTER TABLE pgrecall.project_places ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON pgrecall.project_places USING (owner = current_user);

-- A key is the digest of the machine, the git directory and the subfolder.
INSERT INTO pgrecall.project_places (owner, machine, root, subfolder, project_id, repository)
SELECT c.owner, c.machine, root, subfolder, c.project_id, c.repository
FROM pgrecall.checkouts c,
    nullif(c.options ->> 'subfolder', '') AS inside,
    coalesce(left(c.folder, -length(inside) - 1), c.folder) AS root,
    unnest(ARRAY['.', inside]) AS subfolder,
    pgrecall.project_keys k
WHERE c.repository LIKE '%  %' AND k.project_id = c.project_id
    AND k.key = sha256(convert_to(c.machine || ':' || root || '/.git', 'UTF8') || '\x00' || convert_to(subfolder, 'UTF8'))
ON CONFLICT DO NOTHING;

-- Whether anyone but this role, on this machine, works in a project. The policies hide their checkouts.
CREATE FUNCTION pgrecall.is_used_by_others(project integer, person text, this_machine text) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
    SELECT EXISTS (
        SELECT FROM pgrecall.checkouts
        WHERE project_id = project AND (owner <> person OR machine <> this_machine)
    ) OR EXISTS (
        SELECT FROM pgrecall.memory_scopes s JOIN pgrecall.memories m ON m.scope_id = s.id
        WHERE s.project_id = project AND m.author <> person
    ) OR EXISTS (SELECT FROM pgrecall.tasks WHERE project_id = project AND author <> person)
$$;
