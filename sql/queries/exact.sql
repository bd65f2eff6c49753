-- name: texts
-- Each content's windows. Given needles, only of the contents that hold one of them, or that hold the marker.
SELECT content, ARRAY(
    SELECT convert_to(text, 'UTF8') FROM pgrecall.windows WHERE project_id = %(project)s AND content_id = content ORDER BY number
)
FROM unnest(%(contents)s::integer[]) content
WHERE cardinality(%(needles)s::text[]) = 0 OR (
    SELECT true FROM pgrecall.windows w,
    -- Decompressed once, however many needles there are.
    LATERAL (SELECT w.text || '' AS whole OFFSET 0) kept,
    LATERAL (SELECT CASE WHEN %(ignore_case)s THEN lower(whole COLLATE "C") ELSE whole END AS folded OFFSET 0) compared
    WHERE w.project_id = %(project)s AND w.content_id = content AND (
        strpos(whole, %(marker)s) > 0 OR EXISTS (SELECT FROM unnest(%(needles)s::text[]) needle WHERE strpos(folded, needle) > 0)
    )
    LIMIT 1
);

-- name: outlines
-- The definitions that overlap a range of lines in each content.
SELECT content, s.name, s.kind, s.parent, s.start_line, s.end_line
FROM unnest(%(contents)s::integer[], %(firsts)s::integer[], %(lasts)s::integer[]) wanted (content, first, last),
LATERAL (
    SELECT * FROM pgrecall.symbols
    WHERE project_id = %(project)s AND content_id = content AND end_line >= first AND start_line <= last OFFSET 0
) s;

-- name: skipped
SELECT path FROM pgrecall.files
WHERE project_id = %(project)s AND checkout_id = %(checkout)s AND skip_reason <> ALL (%(textless)s::text[]) ORDER BY path;
