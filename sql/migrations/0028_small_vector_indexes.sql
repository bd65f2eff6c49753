-- 0.1.0 gave every model an HNSW index, which holds a second copy of each vector. Up to this size, search does without.
DO $$
DECLARE
    model integer;
BEGIN
    FOR model IN
        SELECT m.id FROM pgrecall.models m
        WHERE to_regclass('pgrecall.vectors_hnsw_' || m.id) IS NOT NULL AND NOT EXISTS (
            SELECT FROM pgrecall.projects p JOIN pgrecall.checkouts c ON c.project_id = p.id
            WHERE p.model_id = m.id AND c.windows > 20000
        )
    LOOP
        EXECUTE format('DROP INDEX pgrecall.%I', 'vectors_hnsw_' || model);
    END LOOP;
END
$$;
