-- name: description
SELECT description FROM pgrecall.contents WHERE project_id = %(project)s AND id = %(content)s;

-- name: outline
SELECT name, kind, parent, signature, doc, start_line, end_line FROM pgrecall.symbols
WHERE project_id = %(project)s AND content_id = %(content)s ORDER BY number;

-- name: skip_reason
SELECT skip_reason FROM pgrecall.files WHERE project_id = %(project)s AND checkout_id = %(checkout)s AND path = %(path)s;

-- name: symbols
SELECT content_id, name, kind, parent, signature, doc, start_line, end_line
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

-- name: references
-- Each line that uses a name, with the innermost definition around it.
SELECT c.id, line, (
    SELECT concat_ws('.', s.parent, s.name) FROM pgrecall.symbols s
    WHERE s.project_id = c.project_id AND s.content_id = c.id AND line BETWEEN s.start_line AND s.end_line
    ORDER BY s.start_line DESC LIMIT 1
)
FROM pgrecall.contents c,
LATERAL (SELECT DISTINCT value::integer AS line FROM jsonb_array_elements_text(c.refs -> %(name)s) ORDER BY 1 LIMIT %(lines)s) l
WHERE c.project_id = %(project)s AND c.id = ANY (%(contents)s::integer[]);

-- name: name_uses
-- For each type and top-level function: how many files use its name without defining it, how many other
-- things have that name, and the contents that define it.
WITH listed AS MATERIALIZED (
    SELECT c.id, c.refs FROM pgrecall.files f,
    LATERAL (SELECT id, refs FROM pgrecall.contents WHERE project_id = f.project_id AND hash = f.content_hash LIMIT 1) c
    WHERE f.project_id = %(project)s AND f.checkout_id = %(checkout)s
), defined AS (
    SELECT s.content_id, s.name COLLATE "C" AS name,
        s.kind = ANY (%(type_kinds)s) OR s.parent IS NULL AND s.kind IN ('function', 'macro') AS is_public
    FROM listed, LATERAL (SELECT * FROM pgrecall.symbols WHERE project_id = %(project)s AND content_id = listed.id OFFSET 0) s
), by_content AS (
    SELECT name, content_id, bool_or(is_public) AS defines, count(*) FILTER (WHERE is_public IS NULL) AS users,
        count(*) FILTER (WHERE NOT is_public) AS members
    FROM (
        SELECT * FROM defined
        UNION ALL SELECT id, jsonb_object_keys(refs) COLLATE "C", NULL FROM listed
    ) names
    GROUP BY name, content_id
)
SELECT name, (sum(users) FILTER (WHERE defines IS NULL))::integer, sum(members)::integer,
    array_agg(content_id) FILTER (WHERE defines)
FROM by_content
GROUP BY name HAVING bool_or(defines) AND bool_or(defines IS NULL);

-- name: import_counts
SELECT imported COLLATE "C", count(*) FROM pgrecall.files f,
LATERAL (SELECT imports FROM pgrecall.contents WHERE project_id = f.project_id AND hash = f.content_hash LIMIT 1) c,
unnest(c.imports) imported
WHERE f.project_id = %(project)s AND f.checkout_id = %(checkout)s GROUP BY 1;
