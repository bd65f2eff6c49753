-- name: files
SELECT f.path, c.id, encode(c.hash, 'hex'), f.stamp FROM pgrecall.files f
LEFT JOIN LATERAL (SELECT id, hash FROM pgrecall.contents WHERE project_id = f.project_id AND hash = f.content_hash LIMIT 1) c ON true
WHERE f.project_id = %(project)s AND f.checkout_id = %(checkout)s AND f.path = ANY (%(paths)s::text[]);

-- name: paths_ending
SELECT path FROM pgrecall.files
WHERE project_id = %(project)s AND checkout_id = %(checkout)s AND content_hash IS NOT NULL
    AND CASE WHEN octet_length(%(ending)s::text) = length(%(ending)s::text)
        THEN split_part(path, '/', -1) = split_part(%(ending)s, '/', -1)
            AND right('/' || path, length(%(ending)s::text) + 1) = '/' || %(ending)s
        -- Its accents may be composed where the file's are not.
        ELSE right('/' || normalize(path), length(normalize(%(ending)s::text)) + 1) = '/' || normalize(%(ending)s::text)
    END
ORDER BY path LIMIT 20;

-- name: paths_with_content
SELECT path FROM pgrecall.files
WHERE project_id = %(project)s AND checkout_id = %(checkout)s AND content_hash = decode(%(hash)s, 'hex') ORDER BY path LIMIT 20;

-- name: paths_with_contents
SELECT f.path FROM unnest(%(contents)s::integer[]) content,
LATERAL (SELECT hash FROM pgrecall.contents WHERE project_id = %(project)s AND id = content LIMIT 1) c,
LATERAL (
    SELECT path FROM pgrecall.files WHERE project_id = %(project)s AND content_hash = c.hash AND checkout_id = %(checkout)s OFFSET 0
) f ORDER BY f.path LIMIT 20;

-- name: content
SELECT id FROM pgrecall.contents WHERE project_id = %(project)s AND hash = decode(%(hash)s, 'hex') LIMIT 1;

-- name: symbols
SELECT concat_ws('.', parent, name), name, kind, start_line, end_line, encode(digest, 'hex') FROM pgrecall.symbols
WHERE project_id = %(project)s AND content_id = %(content)s ORDER BY number;

-- name: windows
SELECT start_line, text FROM pgrecall.windows WHERE project_id = %(project)s AND content_id = %(content)s ORDER BY number;
