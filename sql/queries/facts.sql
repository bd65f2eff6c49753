-- name: of_contents
SELECT content, declared, used, data FROM unnest(%(contents)s::integer[]) content,
LATERAL (
    SELECT * FROM pgrecall.facts WHERE project_id = %(project)s AND content_id = content AND format = %(format)s LIMIT 1
) f;

-- name: lacking
-- With the files that need none, which the caller tells by their paths.
SELECT f.path, c.language, c.id, c.lines FROM pgrecall.files f,
LATERAL (SELECT * FROM pgrecall.contents WHERE project_id = f.project_id AND hash = f.content_hash LIMIT 1) c
WHERE f.project_id = %(project)s AND f.checkout_id = %(checkout)s AND NOT EXISTS (
    SELECT FROM pgrecall.facts WHERE project_id = f.project_id AND content_id = c.id AND format = %(format)s OFFSET 0
)
ORDER BY f.path;

-- name: sources
-- All that facts are read from.
SELECT c.id, c.hash, c.language, c.refs::text, c.imports,
    ARRAY(
        SELECT convert_to(text, 'UTF8') FROM pgrecall.windows
        WHERE project_id = c.project_id AND content_id = c.id ORDER BY number
    ),
    (
        SELECT coalesce(json_agg(json_build_array(name, kind, parent, start_line, end_line) ORDER BY number), '[]')::text
        FROM pgrecall.symbols WHERE project_id = c.project_id AND content_id = c.id
    )
FROM unnest(%(contents)s::integer[]) content,
LATERAL (SELECT * FROM pgrecall.contents WHERE project_id = %(project)s AND id = content LIMIT 1) c;

-- name: add
-- A content may have been collected since its text was read.
INSERT INTO pgrecall.facts (project_id, content_id, format, declared, used, data)
SELECT %(project)s, content, %(format)s, declared, used, data
FROM unnest(%(contents)s::integer[], %(declared)s::bytea[], %(used)s::bytea[], %(data)s::bytea[]) new (content, declared, used, data)
WHERE EXISTS (SELECT FROM pgrecall.contents WHERE project_id = %(project)s AND id = content OFFSET 0)
ON CONFLICT DO NOTHING;

-- name: definitions
-- To compare with another version of the file.
SELECT content, name, kind, parent, signature, '', start_line, end_line, digest FROM unnest(%(contents)s::integer[]) content,
LATERAL (SELECT * FROM pgrecall.symbols WHERE project_id = %(project)s AND content_id = content ORDER BY number) s;
