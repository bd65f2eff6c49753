-- name: schema_state
-- It ends with the columns of `rights`, as does `recheck`.
SELECT nspname, ARRAY(SELECT version FROM pgrecall.migrations), pg_backend_pid(), current_user::text,
    has_table_privilege(to_regclass('pgrecall.projects'), 'INSERT')
        AND NOT current_setting('transaction_read_only')::boolean,
    row_security_active(to_regclass('pgrecall.files'))
FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = 'vector';

-- name: recheck
-- It goes ahead of a connection's first query. If the schema has changed the cast fails, and stops that query.
SELECT nspname, (CASE
        WHEN (SELECT count(*) = %(count)s AND max(version) = %(latest)s FROM pgrecall.migrations)
            AND %(schema)s::text IN (nspname::text, '')
        THEN pg_backend_pid()::text ELSE 'pgrecall has to check its schema again'
    END)::int,
    current_user::text,
    has_table_privilege('pgrecall.projects', 'INSERT') AND NOT current_setting('transaction_read_only')::boolean,
    row_security_active('pgrecall.files')
FROM (SELECT) one LEFT JOIN (pg_extension JOIN pg_namespace n ON n.oid = extnamespace) ON extname = 'vector';

-- name: server_status
SELECT current_setting('server_version'), (SELECT extversion FROM pg_extension WHERE extname = 'vector'), (
    SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
    WHERE relnamespace = 'pgrecall'::regnamespace AND relkind = 'r'
);

-- name: space_used
SELECT sum(pg_database_size(oid))::bigint,
    ARRAY(SELECT id FROM pgrecall.models WHERE to_regclass('pgrecall.vectors_hnsw_' || id) IS NOT NULL),
    to_regrole('supabase_admin') IS NOT NULL
FROM pg_database WHERE has_database_privilege(oid, 'CONNECT');

-- name: shrinking_statements
-- Unlike VACUUM FULL, CLUSTER runs in a transaction, which can lift the statement timeout. Small tables go first, to make
-- room for the copies of large ones.
SELECT format('CLUSTER %1$s USING %2$I; ALTER TABLE %1$s SET WITHOUT CLUSTER', c.oid::regclass, k.conname)
FROM pg_class c JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
WHERE c.relnamespace = 'pgrecall'::regnamespace AND c.relkind = 'r' AND pg_has_role(c.relowner, 'USAGE')
    AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = 'project_id')
    AND pg_total_relation_size(c.oid) > 200000
ORDER BY pg_total_relation_size(c.oid);

-- name: migration
-- Guarded, so that the printed schema can be run again, or over an older one.
DO $guard$
BEGIN
    IF NOT EXISTS (SELECT FROM pgrecall.migrations WHERE version = {version}) THEN
        EXECUTE $migration$
{body}
$migration$;
        INSERT INTO pgrecall.migrations (version, name) VALUES ({version}, {name});
    END IF;
END
$guard$;

-- name: transaction_script
BEGIN;

SET LOCAL pgrecall.is_printed = on;

{body}

COMMIT;

-- name: begin
BEGIN;

-- name: begin_writing
BEGIN READ WRITE;

-- name: commit
COMMIT;

-- name: rollback
ROLLBACK;

-- name: savepoint
SAVEPOINT step_{number};

-- name: release_savepoint
RELEASE step_{number};

-- name: rollback_to_savepoint
ROLLBACK TO step_{number}; RELEASE step_{number};

-- name: lift_statement_timeout
-- For index builds, migrations and backups, which outlast Supabase's two minutes. Lasts until the transaction ends.
SET LOCAL statement_timeout = 0;

-- name: lift_transaction_timeouts
-- For work that a slow disk on the client's side holds up. Postgres 15 and 16 know only the first.
SELECT set_config(name, '0', true) FROM pg_settings
WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout');

-- name: lock_schema
-- One migrator at a time. A transaction lock is safe behind a transaction pooler; a session lock is not.
SELECT pg_advisory_xact_lock(hashtext('pgrecall.migrations'));

-- name: become_owner
-- So that what an administrator adds belongs to the role that owns the rest.
SELECT set_config('role', pg_get_userbyid(relowner), true) FROM pg_class
WHERE oid = to_regclass('pgrecall.migrations') AND pg_get_userbyid(relowner) <> current_user
    AND pg_has_role(relowner, 'USAGE');

-- name: rights
SELECT current_user::text,
    has_table_privilege(to_regclass('pgrecall.projects'), 'INSERT')
        AND NOT current_setting('transaction_read_only')::boolean,
    row_security_active(to_regclass('pgrecall.files'));

-- name: needed_to_create
SELECT concat_ws('; ',
    CASE WHEN e.oid IS NULL THEN 'CREATE EXTENSION vector' END,
    CASE WHEN NOT has_schema_privilege(e.extnamespace, 'USAGE')
        THEN format('GRANT USAGE ON SCHEMA %s TO %I', e.extnamespace::regnamespace, current_user) END,
    CASE WHEN to_regnamespace('pgrecall') IS NULL AND NOT has_database_privilege(current_database(), 'CREATE')
        THEN format('GRANT CREATE ON DATABASE %I TO %I', current_database(), current_user) END
) FROM (SELECT) one LEFT JOIN pg_extension e ON extname = 'vector';

-- name: quoted_role
SELECT quote_literal(current_user);

-- name: access_level
SELECT CASE
    WHEN NOT row_security_active('pgrecall.projects') THEN 'owner'
    WHEN has_table_privilege('pgrecall.projects', 'INSERT') THEN 'member'
    ELSE 'reader'
END;

-- name: checkout_states
-- A replica replays commits in order, so one that has a checkout's row as the primary does has all that came before.
SELECT c.id, c.bound_at, c.version, p.model_id, CASE WHEN c.embedded_model_id = p.model_id THEN c.embedded ELSE 0 END
FROM pgrecall.checkouts c JOIN pgrecall.projects p ON p.id = c.project_id WHERE c.id = ANY (%(ids)s::bigint[]);

-- name: is_frozen
SELECT current_setting('default_transaction_read_only')::boolean;

-- name: is_standby
SELECT pg_is_in_recovery();

-- name: copy_in
COPY {table} ({columns}) FROM STDIN (FORMAT binary);

-- name: create_staging
-- Postgres refuses COPY into a table whose policies bind the role, so such a role copies through this one.
CREATE TEMPORARY TABLE staging AS SELECT {columns} FROM {table} WITH NO DATA;

-- name: drain_staging
INSERT INTO {table} ({columns}) SELECT {columns} FROM pg_temp.staging ON CONFLICT DO NOTHING;
DROP TABLE pg_temp.staging;
