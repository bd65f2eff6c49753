-- name: files
SELECT f.path, c.id, encode(c.hash, 'hex'), f.stamp FROM pgrecall.files f
LEFT JOIN LATERAL (SELECT id, hash FROM pgrecall.contents WHERE project_id = f.project_id AND hash = f.content_hash LIMIT 1) c ON true
WHERE f.project_id = %(project)s AND f.checkout_id = %(checkout)s AND f.path = ANY (%(paths)s::text[]);

-- name: files_ending
SELECT f.path, c.id, encode(c.hash, 'hex'), f.stamp FROM (
    SELECT path, content_hash, stamp FROM pgrecall.files
    WHERE project_id = %(project)s AND checkout_id = %(checkout)s AND content_hash IS NOT NULL
        AND CASE WHEN octet_length(%(sought)s::text) = length(%(sought)s::text)
            THEN split_part(path, '/', -1) = split_part(%(sought)s, '/', -1)
                AND right('/' || path, length(%(sought)s::text) + 1) = '/' || %(sought)s
            -- Its accents may be composed where the file's are not.
            ELSE right('/' || normalize(path), length(normalize(%(sought)s::text)) + 1) = '/' || normalize(%(sought)s::text)
        END
    ORDER BY path LIMIT 20
) f, LATERAL (SELECT id, hash FROM pgrecall.contents WHERE project_id = %(project)s AND hash = f.content_hash LIMIT 1) c
ORDER BY f.path;

-- name: files_with_content
SELECT f.path, c.id, encode(c.hash, 'hex'), f.stamp FROM pgrecall.files f,
LATERAL (SELECT id, hash FROM pgrecall.contents WHERE project_id = f.project_id AND hash = f.content_hash LIMIT 1) c
WHERE f.project_id = %(project)s AND f.checkout_id = %(checkout)s AND f.content_hash = decode(%(sought)s, 'hex')
ORDER BY f.path LIMIT 20;

-- name: files_defining
-- By a definition's term. Each entry of its postings has 8 bytes, of which the first 4 are a content's id, little-endian.
SELECT f.path, content, encode(c.hash, 'hex'), f.stamp FROM (
    SELECT DISTINCT get_byte(packed, at) | (get_byte(packed, at + 1) << 8) | (get_byte(packed, at + 2) << 16)
        | (get_byte(packed, at + 3) << 24) AS content
    FROM pgrecall.segments s, LATERAL (
        -- The concatenation unpacks a long value once, rather than for each byte.
        SELECT entries || '' AS packed FROM pgrecall.postings
        WHERE project_id = s.project_id AND segment_id = s.id AND term = %(sought)s::bigint OFFSET 0
    ) p, generate_series(0, length(packed) - 8, 8) at
    WHERE s.project_id = %(project)s
) defining,
LATERAL (SELECT hash FROM pgrecall.contents WHERE project_id = %(project)s AND id = content LIMIT 1) c,
LATERAL (
    SELECT path, stamp FROM pgrecall.files
    WHERE project_id = %(project)s AND content_hash = c.hash AND checkout_id = %(checkout)s OFFSET 0
) f ORDER BY f.path LIMIT 20;

-- name: content
SELECT id FROM pgrecall.contents WHERE project_id = %(project)s AND hash = decode(%(hash)s, 'hex') LIMIT 1;

-- name: symbols
SELECT concat_ws('.', parent, name), name, kind, start_line, end_line, encode(digest, 'hex') FROM pgrecall.symbols
WHERE project_id = %(project)s AND content_id = %(content)s ORDER BY number;

-- name: windows
SELECT start_line, text FROM pgrecall.windows WHERE project_id = %(project)s AND content_id = %(content)s ORDER BY number;
