-- name: append_postings
INSERT INTO pgrecall.memory_postings AS p (scope_id, term, block, entries)
SELECT %(scope)s, * FROM unnest(%(terms)s::text[], %(blocks)s::integer[], %(entries)s::bytea[])
ON CONFLICT (scope_id, term, block) DO UPDATE SET entries = p.entries || excluded.entries;

-- name: erase_postings
SELECT pgrecall.erase_memory_postings(%(scope)s, ARRAY[%(document)s::integer], %(terms)s::text[])::text;

-- name: clear_postings
DELETE FROM pgrecall.memory_postings WHERE scope_id = %(scope)s AND term <> %(kept)s;

-- name: documents_after
SELECT document, record FROM pgrecall.memory_records WHERE scope_id = %(scope)s AND document > %(after)s
ORDER BY document LIMIT %(limit)s;

-- name: record_rebuild
UPDATE pgrecall.memory_scopes SET terms = %(terms)s, terms_version = %(version)s WHERE id = %(scope)s;

-- name: postings
-- For each scope and each range of terms, all the entries as one value.
SELECT scope, position - 1, (
    SELECT string_agg(entries, '') FROM pgrecall.memory_postings
    WHERE scope_id = scope AND term >= low COLLATE "C" AND term <= high COLLATE "C"
)
FROM unnest(%(scopes)s::integer[]) scope, unnest(%(lows)s::text[], %(highs)s::text[]) WITH ORDINALITY w (low, high, position);

-- name: expired
SELECT scope_id, array_agg(document) FROM pgrecall.memories
WHERE scope_id = ANY (%(scopes)s::integer[]) AND expires_at <= %(now)s AND document IS NOT NULL GROUP BY scope_id;

-- name: with_phrases
SELECT document FROM pgrecall.memories
WHERE scope_id = %(scope)s AND document IS NOT NULL AND (%(among)s::integer[] IS NULL OR document = ANY (%(among)s::integer[]))
    AND concat_ws(E'\n\n', content, array_to_string(wordings, E'\n\n')) ~* ALL (%(patterns)s::text[]);

-- name: records
SELECT position - 1, record
FROM unnest(%(scopes)s::integer[], %(documents)s::integer[]) WITH ORDINALITY wanted (scope, number, position),
LATERAL (SELECT record FROM pgrecall.memory_records WHERE scope_id = scope AND document = number LIMIT 1) m;

-- name: drop_vectors
DELETE FROM pgrecall.memory_vectors
WHERE scope_id = %(scope)s AND model_id = ANY (ARRAY(SELECT id FROM pgrecall.models)) AND document = %(document)s;

-- name: model
SELECT id FROM pgrecall.models
WHERE (provider, name, dimensions, prefixes) = (%(provider)s, %(name)s, %(dimensions)s, %(prefixes)s::text[]);

-- name: add_model
INSERT INTO pgrecall.models (provider, name, dimensions, prefixes)
VALUES (%(provider)s, %(name)s, %(dimensions)s, %(prefixes)s)
ON CONFLICT DO NOTHING;

-- name: pending
SELECT scope, m.document, left(m.content, 8000) FROM unnest(%(scopes)s::integer[]) scope,
LATERAL (
    SELECT document, content FROM pgrecall.memories WHERE scope_id = scope AND document > coalesce((
        SELECT document FROM pgrecall.memory_vectors WHERE scope_id = scope AND model_id = %(model)s
        ORDER BY document DESC LIMIT 1
    ), 0) ORDER BY document LIMIT %(limit)s
) m ORDER BY scope, m.document LIMIT %(limit)s;

-- name: add_vectors
INSERT INTO pgrecall.memory_vectors (scope_id, model_id, document, embedding)
SELECT scope, %(model)s, document, vector::{vector}.halfvec
FROM unnest(%(scopes)s::integer[], %(documents)s::integer[], %(vectors)s::text[]) given (scope, document, vector)
ON CONFLICT DO NOTHING;

-- name: create_vector_index
SELECT pgrecall.create_memory_vector_index(%(model)s)::text;

-- name: similarities
-- Of a scope's nearest documents, and of those that the keywords have found.
WITH query AS MATERIALIZED (SELECT %(vector)s::{vector}.halfvec AS vector)
SELECT number, 1 - (v.embedding OPERATOR({vector}.<=>) query.vector)
FROM query, unnest(%(found)s::integer[] || pgrecall.nearest_memories(
    %(scope)s, %(model)s, query.vector, %(wanted)s, %(among)s::integer[], %(approximate)s
)) number,
LATERAL (
    SELECT embedding FROM pgrecall.memory_vectors WHERE (scope_id, model_id, document) = (%(scope)s, %(model)s, number) LIMIT 1
) v;
