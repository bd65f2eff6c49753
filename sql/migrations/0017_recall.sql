-- Commits are derived data, and their owner's alone: a branch that was never pushed is not the team's to read.

CREATE TABLE pgrecall.commits (
    project_id integer NOT NULL REFERENCES pgrecall.projects ON DELETE CASCADE,
    owner text COLLATE "C" NOT NULL DEFAULT current_user,
    sha bytea NOT NULL,
    recipe text NOT NULL,
    authored_at timestamptz NOT NULL,
    message text NOT NULL,
    -- How many it changed, which may be more than `paths` lists.
    files integer NOT NULL,
    paths text[] NOT NULL,
    -- The definitions that it changed, each as `path:Parent.name`.
    definitions text[] NOT NULL,
    -- {new path: old path}
    renames jsonb NOT NULL,
    -- Packed little-endian int64: see pgrecall/recall/commits.py.
    terms bytea NOT NULL,
    PRIMARY KEY (project_id, owner, sha)
);

-- The commits that a checkout's HEAD leads to, newest first. Worktrees share the rows above.
CREATE TABLE pgrecall.commit_lists (
    checkout_id bigint NOT NULL REFERENCES pgrecall.checkouts ON DELETE CASCADE,
    owner text COLLATE "C" NOT NULL DEFAULT current_user,
    project_id integer NOT NULL REFERENCES pgrecall.projects ON DELETE CASCADE,
    -- Of the recipe, HEAD, and where a shallow clone is cut.
    stamp text NOT NULL,
    shas bytea[] NOT NULL,
    -- How many of them are still to be read.
    pending integer NOT NULL,
    is_shallow boolean NOT NULL,
    -- New with every write, so that readers can cache the terms.
    version uuid NOT NULL DEFAULT gen_random_uuid(),
    PRIMARY KEY (checkout_id, owner)
);

-- A commit goes as soon as no list names it: after a rebase, or with its last checkout.
CREATE FUNCTION pgrecall.delete_unlisted_commits() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('pgrecall.commits'), OLD.project_id);
    DELETE FROM pgrecall.commits WHERE project_id = OLD.project_id AND owner = OLD.owner AND sha = ANY (ARRAY(
        SELECT sha FROM pgrecall.commits WHERE project_id = OLD.project_id AND owner = OLD.owner
        EXCEPT SELECT unnest(shas) FROM pgrecall.commit_lists WHERE project_id = OLD.project_id AND owner = OLD.owner
    ));
    RETURN NULL;
END
$$;
CREATE TRIGGER delete_unlisted_commits AFTER DELETE OR UPDATE OF shas ON pgrecall.commit_lists
    FOR EACH ROW EXECUTE FUNCTION pgrecall.delete_unlisted_commits();

-- What `memory inbox` has offered and got an answer to. A digest, so that it keeps none of a forgotten conversation.
CREATE TABLE pgrecall.inbox_answers (
    owner text COLLATE "C" NOT NULL DEFAULT current_user,
    id text COLLATE "C" NOT NULL,
    PRIMARY KEY (owner, id)
);

ALTER TABLE pgrecall.commits ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON pgrecall.commits USING (owner = current_user);
ALTER TABLE pgrecall.commit_lists ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON pgrecall.commit_lists USING (owner = current_user);
ALTER TABLE pgrecall.inbox_answers ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON pgrecall.inbox_answers USING (owner = current_user);
