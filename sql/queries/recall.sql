-- name: typed_turns
-- What the person typed in some sessions, latest first, and whether it opened its session.
SELECT w.session, t.number, t.at, t.text, t.is_first
FROM unnest(%(sessions)s::integer[]) WITH ORDINALITY w (session, place),
LATERAL (
    SELECT number, at, text, number = min(number) OVER () AS is_first FROM pgrecall.turns
    WHERE owner = current_user AND session = w.session AND role = 'user'
) t
WHERE octet_length(t.text) <= 3 * %(longest)s AND length(t.text) <= %(longest)s
ORDER BY w.place, t.number DESC;

-- name: inbox_answers
SELECT id FROM pgrecall.inbox_answers WHERE owner = current_user;

-- name: answer_inbox
INSERT INTO pgrecall.inbox_answers (id) SELECT unnest(%(ids)s::text[]) ON CONFLICT DO NOTHING;

-- name: titles
-- How each thing that the hooks have said begins, if it is still there.
SELECT 'memory', id, left(content, 200) FROM pgrecall.memory_records
WHERE id = ANY (%(ids)s::text[]) AND forgotten_at IS NULL
UNION ALL
SELECT 'session', session_id, title FROM pgrecall.sessions WHERE owner = current_user AND session_id = ANY (%(ids)s::text[])
UNION ALL
SELECT 'commit', left(encode(sha, 'hex'), %(short)s), split_part(message, E'\n', 1) FROM pgrecall.commits
WHERE owner = current_user AND project_id = (SELECT id FROM pgrecall.projects WHERE name = %(project)s)
    AND left(encode(sha, 'hex'), %(short)s) = ANY (%(ids)s::text[]);

-- name: defines
-- Whether any of a checkout's files holds a term. An entry of its postings starts with a content's id, low byte first.
SELECT EXISTS (
    SELECT FROM pgrecall.segments s,
    LATERAL (
        SELECT entries || '' AS packed FROM pgrecall.postings
        WHERE project_id = s.project_id AND segment_id = s.id AND term = %(term)s::bigint OFFSET 0
    ) p,
    generate_series(0, length(packed) - 8, 8) at,
    LATERAL (
        SELECT hash FROM pgrecall.contents WHERE project_id = s.project_id AND id = get_byte(packed, at)
            | (get_byte(packed, at + 1) << 8) | (get_byte(packed, at + 2) << 16) | (get_byte(packed, at + 3) << 24)
        OFFSET 0
    ) c,
    LATERAL (
        SELECT FROM pgrecall.files
        WHERE project_id = s.project_id AND content_hash = c.hash AND checkout_id = %(checkout)s OFFSET 0
    ) f
    WHERE s.project_id = %(project)s
);
