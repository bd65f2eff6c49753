-- name: snapshot
SELECT f.path, f.stamp, c.hash, c.id, c.language, c.lines, c.symbols, c.window_lengths
FROM pgrecall.files f,
LATERAL (SELECT * FROM pgrecall.contents WHERE project_id = f.project_id AND hash = f.content_hash LIMIT 1) c
WHERE f.project_id = %(project)s AND f.checkout_id = %(checkout)s
ORDER BY f.path;

-- name: postings
-- One statement, so that a merge of segments is seen whole or not at all.
SELECT p.term, p.entries, s.owner
FROM pgrecall.segments s,
LATERAL (
    SELECT term, entries FROM pgrecall.postings
    WHERE project_id = s.project_id AND segment_id = s.id AND term = ANY (%(terms)s::bigint[]) OFFSET 0
) p
WHERE s.project_id = %(project)s;

-- name: nearest
SELECT * FROM pgrecall.nearest_windows(%(checkout)s, %(vector)s::{vector}.halfvec, %(wanted)s, %(method)s);

-- name: similarities
-- Of every window of these files, and of the files that hold the nearest windows.
SELECT f.path, f.content_hash, w.numbers, w.similarities
FROM (
    SELECT unnest(%(paths)s::text[]) COLLATE "C" UNION
    SELECT path COLLATE "C" FROM pgrecall.nearest_windows(%(checkout)s, %(vector)s::{vector}.halfvec, %(wanted)s, %(method)s)
    WHERE %(wanted)s > 0
) asked (path),
LATERAL (
    SELECT path, content_hash FROM pgrecall.files
    WHERE project_id = %(project)s AND checkout_id = %(checkout)s AND path = asked.path LIMIT 1
) f,
LATERAL (
    SELECT array_agg(number), array_agg((
        SELECT 1 - (embedding OPERATOR({vector}.<=>) (SELECT %(vector)s::{vector}.halfvec)) FROM pgrecall.vectors
        WHERE project_id = %(project)s AND model_id = %(model)s AND digest = l.digest
    ))
    FROM pgrecall.window_vectors l
    WHERE project_id = %(project)s AND model_id = %(model)s AND path = f.path AND content_hash = f.content_hash
) w (numbers, similarities)
ORDER BY f.path;

-- name: vectors
-- For each file, its windows' vectors in their binary form, joined.
SELECT (
    SELECT string_agg((
        SELECT {vector}.halfvec_send(embedding) FROM pgrecall.vectors
        WHERE project_id = %(project)s AND model_id = %(model)s AND digest = l.digest
    ), '' ORDER BY number)
    FROM pgrecall.window_vectors l
    WHERE project_id = %(project)s AND model_id = %(model)s AND path = f.path COLLATE "C" AND content_hash = f.hash
)
FROM unnest(%(paths)s::text[], %(hashes)s::bytea[]) WITH ORDINALITY f (path, hash, position) ORDER BY position;

-- name: texts
-- Each content's windows, and its definitions in file order.
SELECT ARRAY(
    SELECT convert_to(text, 'UTF8') FROM pgrecall.windows WHERE project_id = project AND content_id = content ORDER BY number
), (
    SELECT json_agg(json_build_array(name, kind, parent, start_line, end_line) ORDER BY number)
    FROM pgrecall.symbols WHERE project_id = project AND content_id = content
)
FROM unnest(%(projects)s::integer[], %(contents)s::integer[]) WITH ORDINALITY wanted (project, content, position)
ORDER BY position;

-- name: windows_with_phrase
-- The count leaves out what the window before has counted.
SELECT content, regexp_count(text, %(pattern)s, 1, 'i')
    - CASE WHEN place > 0 THEN regexp_count(substring(text FROM %(overlap)s), %(pattern)s, 1, 'i') ELSE 0 END
FROM unnest(%(contents)s::integer[], %(numbers)s::integer[]) wanted (content, place),
LATERAL (
    SELECT text FROM pgrecall.windows WHERE project_id = %(project)s AND content_id = content AND number = place LIMIT 1
) w
WHERE text ~* %(pattern)s;

-- name: window_vector
SELECT {vector}.halfvec_send(v.embedding) FROM pgrecall.files f
JOIN pgrecall.window_vectors w USING (project_id, content_hash, path)
JOIN pgrecall.vectors v USING (project_id, model_id, digest)
WHERE f.project_id = %(project)s AND f.checkout_id = %(checkout)s AND f.path = %(path)s
    AND w.model_id = %(model)s AND w.number = %(number)s;

-- name: is_cited
-- Whether any memory cites these projects' code. Usually none does, and a search then reads no memory.
SELECT EXISTS (
    SELECT FROM pgrecall.memory_scopes s JOIN pgrecall.memories m ON m.scope_id = s.id
    WHERE s.project_id = ANY (%(projects)s::integer[]) AND m.citations <> '[]'
);
