-- Each step of indexing as one statement, for a database that is far away; and the collection of drafts and of the
-- checkouts of machines that are gone.

-- Where a content was read, and the ids that git would give its file. Both are NULL once it is known to be no draft.
ALTER TABLE pgrecall.contents ADD machine text, ADD blobs text[];

-- `added` holds an array for each content: its id, hash, language and blobs, and then what `parse.py` has made of it.
CREATE FUNCTION pgrecall.add_contents(project integer, made_by text, read_on text, added jsonb) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO pgrecall.contents (
        project_id, recipe, machine, id, hash, language, blobs, lines, window_lengths, description, imports, refs, symbols
    )
    SELECT project, made_by, read_on, (c -> 0)::integer, decode(c ->> 1, 'hex'), c ->> 2,
        ARRAY(SELECT jsonb_array_elements_text(c -> 3)), (c #> '{4,lines}')::integer,
        decode(c #>> '{4,window_lengths}', 'hex'), c #>> '{4,description}',
        ARRAY(SELECT jsonb_array_elements_text(c #> '{4,imports}')), c #> '{4,refs}', jsonb_array_length(c #> '{4,symbols}')
    FROM jsonb_array_elements(added) c;

    INSERT INTO pgrecall.windows (project_id, content_id, number, start_line, end_line, card, text)
    SELECT project, (c -> 0)::integer, place - 1, (w -> 0)::integer, (w -> 1)::integer, w ->> 2, w ->> 3
    FROM jsonb_array_elements(added) c, jsonb_array_elements(c #> '{4,windows}') WITH ORDINALITY listed (w, place);

    INSERT INTO pgrecall.symbols (
        project_id, content_id, number, start_line, end_line, name, kind, parent, signature, doc, digest
    )
    SELECT project, (c -> 0)::integer, place - 1, (s -> 0)::integer, (s -> 1)::integer, s ->> 2, s ->> 3, s ->> 4,
        s ->> 5, s ->> 6, decode(s ->> 7, 'hex')
    FROM jsonb_array_elements(added) c, jsonb_array_elements(c #> '{4,symbols}') WITH ORDINALITY listed (s, place);
END
$$;

-- Each term's entries are the `sizes` bytes of `packed` from its place in `starts`, which counts from 1.
CREATE FUNCTION pgrecall.add_segment(
    project integer, holder text, is_shared boolean, contents integer[],
    terms bigint[], starts integer[], sizes integer[], packed bytea
) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    segment bigint;
BEGIN
    INSERT INTO pgrecall.segments (project_id, owner, shared, entries, content_ids)
    VALUES (project, coalesce(holder, current_user), is_shared, length(packed) / 8, contents) RETURNING id INTO segment;
    INSERT INTO pgrecall.postings (project_id, segment_id, term, entries)
    SELECT project, segment, unnest(terms), substring(packed FROM unnest(starts) FOR unnest(sizes));
END
$$;

-- The published checkout's vectors arrive through whichever checkout shares its files.
CREATE FUNCTION pgrecall.recount_vectors(project integer, checkout bigint, model integer) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    UPDATE pgrecall.checkouts k SET embedded_model_id = model, embedded = (
        SELECT coalesce(sum((
            SELECT count(*) FROM pgrecall.window_vectors w
            WHERE (w.project_id, w.content_hash, w.model_id, w.path) = (f.project_id, f.content_hash, model, f.path)
        )), 0)
        FROM pgrecall.files f WHERE f.project_id = k.project_id AND f.checkout_id = k.id AND f.content_hash IS NOT NULL
    )
    WHERE project_id = project AND (
        id = checkout OR published AND (embedded < windows OR embedded_model_id IS DISTINCT FROM model)
    );
END
$$;

CREATE FUNCTION pgrecall.count_files(project integer, checkout bigint, OUT files integer, OUT windows integer)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    SELECT count(*), coalesce(sum((
        SELECT length(window_lengths) / 2 FROM pgrecall.contents c WHERE c.project_id = project AND c.hash = f.content_hash
    )), 0) INTO files, windows
    FROM pgrecall.files f WHERE f.project_id = project AND f.checkout_id = checkout AND f.content_hash IS NOT NULL;
END
$$;

-- `added` holds an array for each file: its path, content hash, reason for a skip, stamp, and whether it may be garbled.
CREATE FUNCTION pgrecall.change_file_list(
    project integer, checkout bigint, removed text[], added jsonb,
    is_complete boolean, new_fingerprint bytea, made_by text, model integer
) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    EXECUTE 'DELETE FROM pgrecall.files WHERE project_id = $1 AND checkout_id = $2 AND path IN (SELECT unnest($3))'
    USING project, checkout, removed;
    INSERT INTO pgrecall.files (project_id, checkout_id, path, content_hash, skip_reason, stamp, may_be_garbled)
    SELECT project, checkout, f ->> 0, decode(f ->> 1, 'hex'), f ->> 2, f ->> 3, (f -> 4)::boolean
    FROM jsonb_array_elements(added) f;
    UPDATE pgrecall.checkouts
    SET version = version + 1, complete = is_complete, fingerprint = new_fingerprint, recipe = made_by, commit_sha = NULL,
        indexed_at = now(), (files, windows) = (SELECT * FROM pgrecall.count_files(project, checkout))
    WHERE id = checkout;
    IF model IS NOT NULL THEN
        PERFORM pgrecall.recount_vectors(project, checkout, model);
    END IF;
END
$$;

-- Makes the published checkout a copy of this one, unless it is newer, or covers folders or file types that this does
-- not. The segments that hold only its contents are shared. Returns its contents, if it was published.
CREATE FUNCTION pgrecall.publish(project integer, checkout bigint, chosen jsonb, sha text, dated timestamptz)
RETURNS integer[]
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    target bigint;
    public_contents integer[];
BEGIN
    PERFORM FROM pgrecall.projects WHERE id = project FOR NO KEY UPDATE;
    INSERT INTO pgrecall.checkouts (project_id, published, options) VALUES (project, true, chosen)
    ON CONFLICT (project_id) WHERE published DO UPDATE SET options = excluded.options
    WHERE checkouts.committed_at <= dated
        AND length(checkouts.options ->> 'subfolder') >= length(excluded.options ->> 'subfolder')
        AND (
            excluded.options -> 'extensions' = '[]'
            OR checkouts.options -> 'extensions' <> '[]'
                AND (excluded.options -> 'extensions') @> (checkouts.options -> 'extensions')
        )
    RETURNING id INTO target;
    UPDATE pgrecall.checkouts SET commit_sha = sha, committed_at = dated WHERE id = checkout;
    IF target IS NULL THEN
        RETURN NULL;
    END IF;

    DELETE FROM pgrecall.files f
    WHERE project_id = project AND checkout_id = target AND content_hash IS DISTINCT FROM (
        SELECT s.content_hash FROM pgrecall.files s WHERE (s.project_id, s.checkout_id, s.path) = (project, checkout, f.path)
    );
    INSERT INTO pgrecall.files (project_id, checkout_id, path, content_hash, stamp)
    SELECT project, target, path, content_hash, '' FROM pgrecall.files
    WHERE project_id = project AND checkout_id = checkout AND content_hash IS NOT NULL
    ON CONFLICT DO NOTHING;
    -- A commit dated in the future must not hold back those that follow it.
    UPDATE pgrecall.checkouts k
    SET version = k.version + 1, complete = true, recipe = s.recipe, files = s.files, windows = s.windows,
        embedded = s.embedded, embedded_model_id = s.embedded_model_id, commit_sha = sha,
        committed_at = least(dated, now()), indexed_at = now(), repository = s.repository
    FROM pgrecall.checkouts s WHERE k.id = target AND s.id = checkout;

    public_contents := ARRAY(
        SELECT (SELECT id FROM pgrecall.contents c WHERE c.project_id = project AND c.hash = f.content_hash)
        FROM pgrecall.files f WHERE project_id = project AND checkout_id = checkout AND content_hash IS NOT NULL
    );
    UPDATE pgrecall.segments SET shared = true
    WHERE project_id = project AND NOT shared
        AND NOT EXISTS (SELECT unnest(content_ids) EXCEPT SELECT unnest(public_contents));
    RETURN public_contents;
END
$$;

-- Leases those of the texts that have no vector and that no other indexer holds, in place of the checkout's last lease.
CREATE FUNCTION pgrecall.claim_texts(
    project integer, checkout bigint, model integer, wanted bytea[], seconds float8, OUT stored bytea[], OUT held bytea[]
) LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('pgrecall.vectors'), project);
    stored := ARRAY(SELECT pgrecall.stored_vectors(project, model, wanted));
    held := ARRAY(SELECT pgrecall.leased_elsewhere(project, checkout, wanted) EXCEPT SELECT unnest(stored));
    -- By the database's clock, since the machines' own may differ.
    INSERT INTO pgrecall.embedding_leases (project_id, checkout_id, digests, expires_at)
    VALUES (
        project, checkout, ARRAY(SELECT unnest(wanted) EXCEPT SELECT unnest(stored || held)),
        clock_timestamp() + make_interval(secs => seconds)
    )
    ON CONFLICT (project_id, checkout_id) DO UPDATE SET digests = excluded.digests, expires_at = excluded.expires_at;
END
$$;

-- Records the commits that a checkout's HEAD leads to, and returns those that are not stored with their recipe.
CREATE FUNCTION pgrecall.list_commits(
    project integer, checkout bigint, new_stamp text, listed bytea[], recipes text[], is_cut boolean
) RETURNS bytea[]
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    missing bytea[];
BEGIN
    -- Or another worktree could delete a commit just after this one has counted on it.
    PERFORM pg_advisory_xact_lock(hashtext('pgrecall.commits'), project);
    missing := ARRAY(
        SELECT l.sha FROM unnest(listed, recipes) WITH ORDINALITY l (sha, recipe, place)
        WHERE l.recipe IS DISTINCT FROM (
            SELECT c.recipe FROM pgrecall.commits c WHERE c.project_id = project AND c.owner = current_user AND c.sha = l.sha
        )
        ORDER BY place
    );
    INSERT INTO pgrecall.commit_lists (checkout_id, project_id, stamp, shas, pending, is_shallow)
    VALUES (checkout, project, new_stamp, listed, cardinality(missing), is_cut)
    ON CONFLICT (checkout_id, owner) DO UPDATE SET (project_id, stamp, shas, pending, is_shallow, version)
        = (excluded.project_id, excluded.stamp, excluded.shas, excluded.pending, excluded.is_shallow, excluded.version);
    RETURN missing;
END
$$;


-- The caller's contents from this machine that may be drafts, and that no checkout has listed since `cutoff`.
CREATE FUNCTION pgrecall.unused_drafts(project integer, this_machine text, cutoff timestamptz)
RETURNS TABLE (id integer, hash bytea, blobs text[])
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
    SELECT c.id, c.hash, c.blobs
    FROM (
        SELECT released FROM pgrecall.releases, unnest(content_hashes) released
        -- Earlier ones were looked at by the machine's last visit.
        WHERE project_id = project AND released_at > (
            SELECT min(visited_at) - interval '1 day' FROM pgrecall.checkouts WHERE project_id = project AND machine = this_machine
        )
        GROUP BY released HAVING max(released_at) <= cutoff
    ) r,
    LATERAL (SELECT * FROM pgrecall.contents WHERE project_id = project AND hash = r.released LIMIT 1) c
    WHERE c.machine = this_machine AND c.owner = coalesce(nullif(current_setting('role'), 'none'), session_user)
        AND NOT EXISTS (SELECT FROM pgrecall.files f WHERE f.project_id = project AND f.content_hash = c.hash OFFSET 0)
$$;

-- Drops the `unused_drafts` among `drafts`, with the vectors that only they use. Those that are `committed`, or that a
-- memory cites, are left to `collect_unused`.
CREATE FUNCTION pgrecall.collect_drafts(
    project integer, this_machine text, cutoff timestamptz, drafts integer[], committed integer[]
) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    model integer := (SELECT model_id FROM pgrecall.projects WHERE id = project);
    doomed bytea[];
    used bytea[];
    lost bigint;
BEGIN
    doomed := ARRAY(
        SELECT hash FROM pgrecall.unused_drafts(project, this_machine, cutoff) WHERE id IN (SELECT unnest(drafts))
        EXCEPT SELECT decode(cited #>> '{}', 'hex')
        FROM pgrecall.memories, jsonb_path_query(citations, 'strict $.**.content_hash ? (@ like_regex "^([0-9a-f]{2})+$")', '{}', true) cited
        WHERE citations <> '[]'
    );
    UPDATE pgrecall.contents SET machine = NULL, blobs = NULL
    WHERE project_id = project AND id = ANY (ARRAY(
        SELECT id FROM pgrecall.unused_drafts(project, this_machine, cutoff)
        WHERE id IN (SELECT unnest(drafts || committed)) AND hash NOT IN (SELECT unnest(doomed))
    ));

    used := ARRAY(
        SELECT DISTINCT digest FROM pgrecall.window_vectors
        WHERE project_id = project AND content_hash = ANY (doomed) AND model_id = model
    );
    DELETE FROM pgrecall.contents WHERE project_id = project AND hash = ANY (doomed);
    DELETE FROM pgrecall.vectors v
    WHERE project_id = project AND model_id = model AND digest = ANY (used) AND NOT EXISTS (
        SELECT FROM pgrecall.window_vectors w WHERE (w.project_id, w.model_id, w.digest) = (project, model, v.digest) OFFSET 0
    );
    GET DIAGNOSTICS lost = ROW_COUNT;
    -- As in `collect_vectors`.
    IF lost > 0 AND to_regclass('pgrecall.vectors_hnsw_' || model) IS NOT NULL
        AND (SELECT string_to_array(extversion, '.')::int[] < '{0,8,4}' FROM pg_extension WHERE extname = 'vector')
        AND lost * 4 > (SELECT count(*) FROM pgrecall.vectors WHERE model_id = model)
    THEN
        INSERT INTO pgrecall.stale_vector_indexes VALUES (model) ON CONFLICT DO NOTHING;
    END IF;
END
$$;

-- A machine that is in use visits its checkouts daily. One that was seen on a single day, as in CI, counts as gone from
-- `cutoff` on; any other only after 90 days. The caller's word for the time doesn't hold for other roles' checkouts.
-- A project with nothing published keeps its latest index.
CREATE FUNCTION pgrecall.drop_abandoned_checkouts(project integer, this_machine text, cutoff timestamptz, at timestamptz)
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    caller name := coalesce(nullif(current_setting('role'), 'none'), session_user);
BEGIN
    DELETE FROM pgrecall.checkouts k
    USING (
        SELECT machine, min(bound_at) AS first_seen, max(greatest(bound_at, indexed_at, visited_at)) AS last_seen
        FROM pgrecall.checkouts WHERE machine <> this_machine GROUP BY machine
    ) m
    WHERE k.project_id = project AND k.machine = m.machine
        AND m.last_seen <= least(
            cutoff,
            CASE WHEN k.owner <> caller THEN now() - interval '14 days' END,
            CASE WHEN m.last_seen > m.first_seen + interval '1 day'
                THEN least(at, CASE WHEN k.owner <> caller THEN now() END) - interval '90 days'
            END
        )
        AND NOT EXISTS (SELECT FROM pgrecall.embedding_leases WHERE checkout_id = k.id AND expires_at > now())
        AND k.id <> (
            SELECT id FROM pgrecall.checkouts WHERE project_id = project AND (published OR owner = k.owner OR owner = caller)
            ORDER BY published DESC, complete DESC, indexed_at DESC LIMIT 1
        );
END
$$;
