-- When `reflect` wrote a project's present summary, if it did, and when a memory of the project was last forgotten.
-- A member may read neither a teammate's consolidation nor what they forgot, but must know that the summary is older.
CREATE FUNCTION pgrecall.summary_dates(scope integer, OUT written_at timestamptz, OUT last_forgetting timestamptz)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
    SELECT (
        SELECT max(at) FROM pgrecall.reflections
        WHERE scope_id = s.id AND summary_after = s.summary AND summary_before <> s.summary AND restored_at IS NULL
    ), (SELECT max(forgotten_at) FROM pgrecall.memories WHERE scope_id = s.id)
    FROM pgrecall.memory_scopes s WHERE id = scope AND owner IS NULL
$$;
