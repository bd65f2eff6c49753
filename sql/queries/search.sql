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
SELECT f.position - 1, w.number, 1 - (v.embedding OPERATOR({vector}.<=>) (SELECT %(vector)s::{vector}.halfvec))
FROM unnest(%(paths)s::text[], %(contents)s::integer[]) WITH ORDINALITY f (path, id, position),
LATERAL (
    SELECT number, digest FROM pgrecall.window_vectors
    WHERE project_id = %(project)s AND model_id = %(model)s AND path = f.path COLLATE "C"
        AND content_hash = (SELECT hash FROM pgrecall.contents WHERE project_id = %(project)s AND id = f.id)
    OFFSET 0
) w,
LATERAL (
    SELECT embedding FROM pgrecall.vectors
    WHERE project_id = %(project)s AND model_id = %(model)s AND digest = w.digest LIMIT 1
) v;

-- name: windows
SELECT content_id, number, start_line, text
FROM unnest(%(contents)s::integer[], %(numbers)s::integer[]) wanted (content, place),
LATERAL (
    SELECT * FROM pgrecall.windows WHERE project_id = %(project)s AND content_id = content AND number = place LIMIT 1
) w;

-- name: symbols_in_windows
SELECT DISTINCT content, s.number, name, kind, parent, start_line, end_line
FROM unnest(%(contents)s::integer[], %(numbers)s::integer[]) wanted (content, place),
LATERAL (
    SELECT * FROM pgrecall.symbols
    WHERE project_id = %(project)s AND content_id = content
        AND end_line > place * %(stride)s AND start_line <= place * %(stride)s + %(lines)s
    OFFSET 0
) s
ORDER BY content, s.number;

-- name: windows_with_phrase
-- The count leaves out what the window before has counted.
SELECT content, place, regexp_count(text, %(pattern)s, 1, 'i')
    - CASE WHEN place > 0 THEN regexp_count(substring(text FROM %(overlap)s), %(pattern)s, 1, 'i') ELSE 0 END
FROM unnest(%(contents)s::integer[], %(numbers)s::integer[]) wanted (content, place),
LATERAL (
    SELECT text FROM pgrecall.windows WHERE project_id = %(project)s AND content_id = content AND number = place LIMIT 1
) w
WHERE text ~* %(pattern)s;

-- name: window_vector
SELECT v.embedding::text FROM pgrecall.files f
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
