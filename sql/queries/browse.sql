-- name: description
SELECT description FROM pgrecall.contents WHERE project_id = %(project)s AND id = %(content)s;

-- name: outline
SELECT name, kind, parent, signature, doc, start_line, end_line FROM pgrecall.symbols
WHERE project_id = %(project)s AND content_id = %(content)s ORDER BY number;

-- name: skip_reason
SELECT skip_reason FROM pgrecall.files WHERE project_id = %(project)s AND checkout_id = %(checkout)s AND path = %(path)s;

-- name: symbols
SELECT content_id, number, name, kind, parent, signature, doc, start_line, end_line
FROM unnest(%(contents)s::integer[], %(numbers)s::integer[]) wanted (content, place),
LATERAL (
    SELECT * FROM pgrecall.symbols WHERE project_id = %(project)s AND content_id = content AND number = place LIMIT 1
) s;

-- name: names_near
-- The defined names that could be a mistyped one: same first letter, about the same length.
SELECT DISTINCT s.name FROM pgrecall.files f,
LATERAL (SELECT id FROM pgrecall.contents WHERE project_id = f.project_id AND hash = f.content_hash LIMIT 1) c,
LATERAL (SELECT name, kind FROM pgrecall.symbols WHERE project_id = f.project_id AND content_id = c.id OFFSET 0) s
WHERE f.project_id = %(project)s AND f.checkout_id = %(checkout)s AND s.kind NOT IN ('section', 'suite', 'test')
    AND abs(length(s.name) - length(%(name)s::text)) <= 2 AND lower(left(s.name, 1)) = lower(left(%(name)s::text, 1))
LIMIT 5000;
