-- name: hurry
-- The load is thrown away afterwards, so it need not survive a power cut.
ALTER SYSTEM SET fsync = off;
ALTER SYSTEM SET full_page_writes = off;
ALTER SYSTEM SET max_wal_size = '4GB';
SELECT pg_reload_conf();
CREATE ROLE viewer LOGIN;
SELECT pgrecall.grant_access('viewer', 'reader');
VACUUM ANALYZE;
CREATE DATABASE alone TEMPLATE postgres;

-- name: drop_hnsw
DROP INDEX IF EXISTS pgrecall.vectors_hnsw_1;

-- name: clone
-- Project 1 again, as project {n}. Each vector is rotated, which makes it distinct and keeps its length.
SET session_replication_role = replica;
INSERT INTO pgrecall.projects (id, name, model_id, last_content_id) OVERRIDING SYSTEM VALUE
    SELECT {n}, 'copy-{n}', model_id, last_content_id FROM pgrecall.projects WHERE id = 1;
INSERT INTO pgrecall.checkouts OVERRIDING SYSTEM VALUE
    SELECT (jsonb_populate_record(c, jsonb_build_object(
        'id', id + 1000 * {n}, 'project_id', {n}, 'machine', machine || '-{n}'
    ))).* FROM pgrecall.checkouts c WHERE project_id = 1;
INSERT INTO pgrecall.contents
    SELECT {n}, id, hash, owner, recipe, language, lines, window_lengths, symbols, description, imports, refs
    FROM pgrecall.contents WHERE project_id = 1;
INSERT INTO pgrecall.files
    SELECT {n}, checkout_id + 1000 * {n}, path, content_hash, skip_reason, stamp FROM pgrecall.files WHERE project_id = 1;
INSERT INTO pgrecall.windows
    SELECT {n}, content_id, number, start_line, end_line, card, text FROM pgrecall.windows WHERE project_id = 1;
INSERT INTO pgrecall.symbols
    SELECT {n}, content_id, number, start_line, end_line, name, kind, parent, signature, doc, digest
    FROM pgrecall.symbols WHERE project_id = 1;
INSERT INTO pgrecall.segments OVERRIDING SYSTEM VALUE
    SELECT {n}, id + 1000 * {n}, owner, shared, entries, content_ids FROM pgrecall.segments WHERE project_id = 1;
INSERT INTO pgrecall.postings
    SELECT segment_id + 1000 * {n}, term, {n}, entries FROM pgrecall.postings WHERE project_id = 1;
INSERT INTO pgrecall.vectors
    SELECT {n}, model_id, digest, owner, subvector(embedding, turn + 1, 384 - turn) || subvector(embedding, 1, turn)
    FROM pgrecall.vectors, (SELECT {n} % 383 + 1) t (turn) WHERE project_id = 1;
INSERT INTO pgrecall.window_vectors
    SELECT {n}, model_id, number, content_hash, digest, path FROM pgrecall.window_vectors WHERE project_id = 1;

-- name: settle
-- Autovacuum would, but in the middle of the measurement.
VACUUM ANALYZE;

-- name: megabytes
SELECT relname::text, pg_total_relation_size(oid) / 1e6::float8 FROM pg_class
WHERE relnamespace = 'pgrecall'::regnamespace AND relkind = 'r' ORDER BY 2 DESC LIMIT 7;
