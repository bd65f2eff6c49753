-- What describes a person is theirs alone, and what has been forgotten is no longer the team's to read.

-- A scope with both a project and an owner holds that person's private memories of the project. Postings, vectors and
-- events are all reached through a scope or a memory, so the policies that hide global memories hide these too.
ALTER TABLE pgrecall.memory_scopes
    DROP CONSTRAINT memory_scopes_check,
    DROP CONSTRAINT memory_scopes_project_id_key,
    DROP CONSTRAINT memory_scopes_owner_key,
    ADD CONSTRAINT one_scope_each UNIQUE NULLS NOT DISTINCT (project_id, owner),
    ADD CONSTRAINT has_project_or_owner CHECK (project_id IS NOT NULL OR owner IS NOT NULL);

-- `private` stays set while a memory is global, so that it is private again when it returns to a project.
ALTER TABLE pgrecall.memories ADD private boolean NOT NULL DEFAULT false, ADD forgotten_by text;

UPDATE pgrecall.memories m SET forgotten_by = coalesce((
    SELECT e.author FROM pgrecall.memory_events e WHERE e.memory_id = m.id AND e.before ? 'forgotten_at'
    ORDER BY e.id DESC LIMIT 1
), m.author)
WHERE forgotten_at IS NOT NULL;

-- A forgotten memory is left to those who may want it back: its author, and whoever forgot it.
ALTER POLICY reads ON pgrecall.memories USING (
    scope_id IN (SELECT id FROM pgrecall.memory_scopes)
    AND (forgotten_at IS NULL OR current_user IN (author, forgotten_by) OR scope_id IN (
        SELECT id FROM pgrecall.memory_scopes WHERE owner IS NOT NULL
    ))
);
ALTER POLICY edits ON pgrecall.memories USING (
    scope_id IN (SELECT id FROM pgrecall.memory_scopes)
    AND (forgotten_at IS NULL OR current_user IN (author, forgotten_by) OR scope_id IN (
        SELECT id FROM pgrecall.memory_scopes WHERE owner IS NOT NULL
    ))
);
CREATE POLICY private_is_never_shared ON pgrecall.memories AS RESTRICTIVE USING (true) WITH CHECK (
    NOT private OR scope_id IN (SELECT id FROM pgrecall.memory_scopes WHERE owner IS NOT NULL)
);

-- The record of a consolidation quotes what it merged, pruned and made global.
CREATE POLICY own ON pgrecall.reflections AS RESTRICTIVE USING (author = current_user);

DROP VIEW pgrecall.memory_records;
CREATE VIEW pgrecall.memory_records WITH (security_invoker) AS
SELECT m.*, to_jsonb(m) || jsonb_build_object('project', p.name) AS record
FROM pgrecall.memories m
JOIN pgrecall.memory_scopes s ON s.id = m.scope_id
LEFT JOIN pgrecall.projects p ON p.id = s.project_id
WHERE s.owner IS NULL OR s.owner = current_user;


-- An entry of `memory_postings` is a document's number, its length and a count, each little-endian.
CREATE FUNCTION pgrecall.memory_entries(entries bytea) RETURNS TABLE (document integer, length integer, entry bytea)
LANGUAGE sql IMMUTABLE AS $$
    SELECT get_byte(entries, i) + (get_byte(entries, i + 1) << 8) + (get_byte(entries, i + 2) << 16)
            + (get_byte(entries, i + 3) << 24),
        get_byte(entries, i + 4) + (get_byte(entries, i + 5) << 8), substr(entries, i + 1, 8)
    FROM generate_series(0, length(entries) - 8, 8) i
$$;

CREATE FUNCTION pgrecall.renumbered_entry(entry bytea, document integer) RETURNS bytea
LANGUAGE sql IMMUTABLE AS $$
    SELECT set_byte(set_byte(set_byte(set_byte(entry, 0, document), 1, document >> 8), 2, document >> 16), 3, document >> 24)
$$;

-- Marking a document as dead is not enough, since its terms would still spell out what it said.
CREATE FUNCTION pgrecall.erase_memory_postings(scope integer, documents integer[], terms text[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    blocks integer[] := ARRAY(SELECT DISTINCT unnest(documents) / 512);
BEGIN
    UPDATE pgrecall.memory_postings p SET entries = coalesce((
        SELECT string_agg(e.entry, '') FROM pgrecall.memory_entries(p.entries) e
        WHERE e.document NOT IN (SELECT unnest(documents))
    ), '')
    WHERE scope_id = scope AND term = ANY (terms) AND block = ANY (blocks);
    DELETE FROM pgrecall.memory_postings
    WHERE scope_id = scope AND term = ANY (terms) AND block = ANY (blocks) AND entries = '';
END
$$;

-- For memories that the program can't move, because it may not read them. Their vectors are made again on demand.
CREATE FUNCTION pgrecall.move_memories(ids text[], origin integer, project integer, person text) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    moving integer[] := ARRAY(
        SELECT document FROM pgrecall.memories WHERE scope_id = origin AND id = ANY (ids) AND document IS NOT NULL ORDER BY 1
    );
    held text[] := ARRAY(SELECT DISTINCT term FROM pgrecall.memory_postings WHERE scope_id = origin AND term <> '#dead');
    target integer;
    last_before integer;
    lengths bigint;
BEGIN
    INSERT INTO pgrecall.memory_scopes (project_id, owner) VALUES (project, person) ON CONFLICT DO NOTHING;
    SELECT id, last_document INTO target, last_before FROM pgrecall.memory_scopes
    WHERE project_id = project AND owner IS NOT DISTINCT FROM person FOR NO KEY UPDATE;

    WITH moved AS (
        SELECT p.term, e.length, e.entry, last_before + place::integer AS document
        FROM pgrecall.memory_postings p, pgrecall.memory_entries(p.entries) e
        JOIN unnest(moving) WITH ORDINALITY listed (document, place) USING (document)
        WHERE p.scope_id = origin
    ), copied AS (
        INSERT INTO pgrecall.memory_postings AS p (scope_id, term, block, entries)
        SELECT target, term, document / 512, string_agg(pgrecall.renumbered_entry(entry, document), '' ORDER BY document)
        FROM moved GROUP BY 2, 3
        UNION ALL
        SELECT origin, '#dead', document / 512, string_agg(pgrecall.renumbered_entry('\x0000000000000000', document), '')
        FROM unnest(moving) document GROUP BY 3
        ON CONFLICT (scope_id, term, block) DO UPDATE SET entries = p.entries || excluded.entries
    )
    SELECT coalesce(sum(length), 0) INTO lengths FROM (SELECT DISTINCT document, length FROM moved) each_once;
    PERFORM pgrecall.erase_memory_postings(origin, moving, held);
    DELETE FROM pgrecall.memory_vectors WHERE scope_id = origin AND document = ANY (moving);

    UPDATE pgrecall.memories SET scope_id = target, document = last_before + array_position(moving, document)
    WHERE scope_id = origin AND id = ANY (ids);
    UPDATE pgrecall.memory_scopes SET documents = documents - cardinality(moving), terms = terms - lengths WHERE id = origin;
    UPDATE pgrecall.memory_scopes
    SET last_document = last_before + cardinality(moving), documents = documents + cardinality(moving), terms = terms + lengths
    WHERE id = target;
END
$$;

-- When two projects are merged, everyone's private and forgotten memories go along, unseen.
CREATE FUNCTION pgrecall.hand_over_memories(origin integer, target integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    IF origin <> target THEN
        PERFORM pgrecall.move_memories(array_agg(m.id), s.id, target, s.owner)
        FROM pgrecall.memory_scopes s JOIN pgrecall.memories m ON m.scope_id = s.id
        WHERE s.project_id = origin GROUP BY s.id;
        DELETE FROM pgrecall.memory_scopes WHERE project_id = origin AND owner IS NOT NULL;
    END IF;
END
$$;

-- A summary without the sentences that came from `said`, which the scope no longer holds: those that it has word for
-- word, and, since a model rewords, those with two of its words that no memory of the scope accounts for.
CREATE FUNCTION pgrecall.summary_without(summary text, said text, scope integer) RETURNS text
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
    WITH remaining AS NOT MATERIALIZED (
        SELECT content FROM pgrecall.memories WHERE scope_id = scope AND forgotten_at IS NULL
    )
    SELECT coalesce(btrim(string_agg(part[1], '' ORDER BY place), E' \n'), '')
    FROM regexp_matches(summary, '((?:[^.!?。！？\n]|[.!?](?=\S))*(?:[.!?。！？\n]\s*|$))', 'g') WITH ORDINALITY parts (part, place),
        rtrim(part[1], E'. \n') sentence
    WHERE CASE
        WHEN strpos(regexp_replace(said, '\s+', ' ', 'g'), sentence) > 0 THEN
            EXISTS (SELECT FROM remaining WHERE strpos(regexp_replace(content, '\s+', ' ', 'g'), sentence) > 0)
        ELSE 2 > (
            SELECT count(*) FROM (
                SELECT lexeme FROM unnest(to_tsvector('english', sentence))
                INTERSECT SELECT lexeme FROM unnest(to_tsvector('english', left(said, 100000)))
            ) common
            -- The stem of "deploy" is "deploy", but that of "policy" is "polici".
            WHERE NOT EXISTS (SELECT FROM remaining WHERE strpos(lower(content), rtrim(lexeme, 'i')) > 0)
        )
    END
$$;

-- Takes a memory that has left a shared scope, or been forgotten, out of what was derived from it there. That includes
-- the records of consolidations, which only their authors can see.
CREATE FUNCTION pgrecall.withdraw_memory(scope integer, memory text, said text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
    UPDATE pgrecall.memory_scopes SET summary = pgrecall.summary_without(summary, said, scope)
    WHERE id = scope AND owner IS NULL AND summary <> '';
    UPDATE pgrecall.reflections SET summary_before = pgrecall.summary_without(summary_before, said, scope),
        summary_after = pgrecall.summary_without(summary_after, said, scope)
    WHERE scope_id = scope;
    UPDATE pgrecall.reflections r
    SET changes = jsonb_path_query_array(changes, '$[*] ? (@.id != $id)', jsonb_build_object('id', memory))
    FROM pgrecall.memories m
    WHERE r.scope_id = scope AND m.id = memory AND r.changes @> jsonb_build_array(jsonb_build_object('id', memory))
        AND r.author <> m.author AND (m.scope_id <> scope OR r.author <> m.forgotten_by);
$$;


-- An import gave exactly this category and importance to `user` and `feedback` files, and to no other type. A file with
-- no type is known by its name. A MEMORY.md was one memory, so a section on its person makes all of it theirs.
UPDATE pgrecall.memories m SET private = true
WHERE source IN ('claude-code', 'markdown') AND provenance ? 'origin'
    AND (
        SELECT (first_category, first_importance) = ('"preference"', '0.9') OR m.source = 'claude-code' AND (
            first_category = '"fact"' AND m.provenance ->> 'origin' ~* '[/\\](user|feedback)[_.-][^/\\]*$'
            OR m.provenance ->> 'origin' ~ '[/\\]MEMORY\.md(#|$)' AND m.content ~* (
                '(?n)^##? +(feedback|(about the )?user(''s)? ?(preferences|profile|feedback)?):? *$|\]\((user|feedback)[_.-]'
            )
        )
        FROM (
            SELECT coalesce((array_agg(before -> 'category' ORDER BY id) FILTER (WHERE before ? 'category'))[1], to_jsonb(m.category)),
                coalesce((array_agg(before -> 'importance' ORDER BY id) FILTER (WHERE before ? 'importance'))[1], to_jsonb(m.importance))
            FROM pgrecall.memory_events WHERE memory_id = m.id
        ) imported (first_category, first_importance)
    )
    -- What a teammate has also said is theirs too.
    AND NOT EXISTS (
        SELECT FROM pgrecall.memory_events e WHERE e.memory_id = m.id AND (
            e.author <> m.author AND (e.action = 'restated' OR e.action = 'edited' AND e.before ? 'content')
            OR e.action = 'absorbed' AND EXISTS (
                SELECT FROM pgrecall.memories o
                WHERE o.scope_id = m.scope_id AND o.author <> m.author AND strpos(e.reason, left(o.id, 8)) > 0
            )
        )
    )
    -- An export of an embedded database names that role as the author, whoever then imported it.
    AND (author <> 'postgres' OR current_user = 'postgres' OR author IN (SELECT owner FROM pgrecall.checkouts));

DO $$
DECLARE
    shared record;
    hidden record;
BEGIN
    FOR shared IN SELECT id, project_id FROM pgrecall.memory_scopes WHERE owner IS NULL ORDER BY id LOOP
        -- An author who is unknown here came with an export. In their name, nobody could read it.
        PERFORM pgrecall.move_memories(array_agg(id), shared.id, shared.project_id, person)
        FROM pgrecall.memories, LATERAL (
            SELECT CASE WHEN author IN (
                SELECT rolname FROM pg_roles UNION SELECT owner FROM pgrecall.checkouts
                UNION SELECT owner FROM pgrecall.memory_scopes
            ) THEN author ELSE current_user END
        ) owners (person)
        WHERE scope_id = shared.id AND private GROUP BY person;

        PERFORM pgrecall.erase_memory_postings(
            shared.id,
            ARRAY(
                SELECT e.document FROM pgrecall.memory_postings p, pgrecall.memory_entries(p.entries) e
                WHERE p.scope_id = shared.id AND p.term = '#dead'
            ),
            ARRAY(SELECT DISTINCT term FROM pgrecall.memory_postings WHERE scope_id = shared.id AND term <> '#dead')
        );

        FOR hidden IN
            SELECT m.id, m.content, m.private FROM pgrecall.memories m JOIN pgrecall.memory_scopes s ON s.id = m.scope_id
            WHERE s.project_id = shared.project_id AND (m.private OR m.forgotten_at IS NOT NULL AND NOT EXISTS (
                SELECT FROM pgrecall.memory_events e WHERE e.memory_id = m.id AND e.action IN ('merged', 'pruned')
            ))
        LOOP
            PERFORM pgrecall.withdraw_memory(shared.id, hidden.id, hidden.content);
            -- A merge kept the text of what it absorbed.
            UPDATE pgrecall.memories SET wordings = array_remove(wordings, hidden.content)
            WHERE hidden.private AND scope_id = shared.id AND hidden.content = ANY (wordings);
        END LOOP;
    END LOOP;
END
$$;
