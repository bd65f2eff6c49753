-- It now takes the migrators' lock. Two changes of rights at once fail, and a grant made meanwhile would miss new tables.
CREATE OR REPLACE FUNCTION pgrecall.grant_access(role text, level text) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    table_owner oid := (SELECT relowner FROM pg_class WHERE oid = 'pgrecall.migrations'::regclass);
    vector_schema oid := (SELECT extnamespace FROM pg_extension WHERE extname = 'vector');
    kind text;
    callable regprocedure;
BEGIN
    IF level IS NULL OR level NOT IN ('member', 'reader', 'none') THEN
        RAISE 'there is no level %', quote_nullable(level) USING HINT = 'Use ''member'', ''reader'' or ''none''.';
    ELSIF NOT pg_has_role(table_owner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('only %s may grant access', table_owner::regrole);
    ELSIF role IN ('public', 'anon', 'authenticated', pg_get_userbyid(table_owner)) THEN
        RAISE 'the access of % can''t be changed', role USING HINT = 'Create a role for each person.';
    END IF;

    PERFORM pg_advisory_xact_lock(hashtext('pgrecall.migrations'));
    EXECUTE format('REVOKE ALL ON SCHEMA pgrecall FROM %I', role);
    FOREACH kind IN ARRAY ARRAY['TABLES', 'SEQUENCES', 'ROUTINES'] LOOP
        EXECUTE format('REVOKE ALL ON ALL %s IN SCHEMA pgrecall FROM %I', kind, role);
    END LOOP;
    IF level = 'none' THEN
        RETURN;
    END IF;

    EXECUTE format('GRANT USAGE ON SCHEMA pgrecall TO %I', role);
    EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA pgrecall TO %I', role);
    EXECUTE format('GRANT SELECT ON ALL SEQUENCES IN SCHEMA pgrecall TO %I', role);
    IF NOT has_schema_privilege(role, vector_schema, 'USAGE') THEN
        EXECUTE format('GRANT USAGE ON SCHEMA %s TO %I', vector_schema::regnamespace, role);
    END IF;
    -- A reader gets no function that could write with the owner's rights.
    FOR callable IN
        SELECT oid FROM pg_proc
        WHERE pronamespace = 'pgrecall'::regnamespace AND (level = 'member' OR NOT prosecdef OR provolatile <> 'v')
    LOOP
        EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO %I', callable, role);
    END LOOP;
    IF level = 'member' THEN
        EXECUTE format('GRANT INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA pgrecall TO %I', role);
        EXECUTE format('GRANT USAGE ON ALL SEQUENCES IN SCHEMA pgrecall TO %I', role);
        IF NOT has_database_privilege(role, current_database(), 'TEMP') THEN
            EXECUTE format('GRANT TEMP ON DATABASE %I TO %I', current_database(), role);
        END IF;
    END IF;
END
$$;
