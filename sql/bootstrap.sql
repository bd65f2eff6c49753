DO $bootstrap$
BEGIN
    IF current_setting('server_version_num')::int < 150000 THEN
        RAISE 'pgrecall needs Postgres 15 or newer' USING HINT = 'Upgrade the server, or use the embedded one.';
    END IF;
    IF NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'vector') THEN
        EXECUTE format('CREATE EXTENSION vector SCHEMA %s', coalesce(to_regnamespace('extensions')::text, 'public'));
    END IF;
    IF (SELECT string_to_array(extversion, '.')::int[] < '{0,8}' FROM pg_extension WHERE extname = 'vector') THEN
        RAISE 'pgrecall needs pgvector 0.8 or newer'
            USING HINT = 'Install a newer pgvector, then run ALTER EXTENSION vector UPDATE.';
    END IF;
    -- Supabase keeps pgvector in `extensions`, which may be off the role's search path.
    PERFORM set_config('search_path', format('pg_catalog, %s, pg_temp', extnamespace::regnamespace), true)
    FROM pg_extension WHERE extname = 'vector';

    IF to_regnamespace('pgrecall') IS NULL THEN
        -- A superuser who runs the printed script does so for the database's owner.
        IF current_setting('pgrecall.is_printed', true) = 'on' AND current_setting('is_superuser')::boolean THEN
            PERFORM set_config('role', pg_get_userbyid(datdba), true) FROM pg_database, pg_extension
            WHERE datname = current_database() AND extname = 'vector'
                AND has_schema_privilege(datdba, extnamespace, 'USAGE');
        END IF;
        CREATE SCHEMA pgrecall;
    END IF;
    IF to_regclass('pgrecall.migrations') IS NULL THEN
        CREATE TABLE pgrecall.migrations (
            version integer PRIMARY KEY,
            name text NOT NULL,
            applied_at timestamptz NOT NULL DEFAULT now()
        );
        ALTER TABLE pgrecall.migrations ENABLE ROW LEVEL SECURITY;
        CREATE POLICY anyone_reads ON pgrecall.migrations FOR SELECT USING (true);
    END IF;
END
$bootstrap$;
