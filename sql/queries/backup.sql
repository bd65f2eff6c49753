-- name: begin_snapshot
-- The lock comes before the snapshot. One taken during a restore would find the new tables empty.
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
SET LOCAL statement_timeout = 0;
LOCK pgrecall.migrations IN ACCESS SHARE MODE;

-- name: tables
-- With the columns to copy, and those of them that name the role whose row it is. Unlogged tables are transient.
SELECT c.relname::text, array_agg(a.attname::text ORDER BY a.attnum), coalesce(array_agg(a.attname::text) FILTER (
    WHERE a.attname IN ('owner', 'author', 'forgotten_by') OR pg_get_expr(d.adbin, d.adrelid) ~* '^\(?current_user\)?(::text)?$'
), '{}')
FROM pg_class c
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = ''
LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
WHERE c.relnamespace = to_regnamespace('pgrecall') AND c.relkind IN ('r', 'p') AND NOT c.relispartition
    AND c.relpersistence = 'p' AND c.relname <> 'migrations'
GROUP BY c.relname ORDER BY c.relname;

-- name: keep_table
-- So that no migration rewrites it under the snapshot.
LOCK {table} IN ACCESS SHARE MODE;

-- name: state
SELECT ARRAY(SELECT version FROM pgrecall.migrations ORDER BY version), current_user::text,
    NOT row_security_active('pgrecall.migrations'),
    (SELECT jsonb_object_agg(sequencename, last_value) FROM pg_sequences WHERE schemaname = 'pgrecall'),
    ARRAY(SELECT indexname::text FROM pg_indexes WHERE schemaname = 'pgrecall' AND indexname ~ '_hnsw_\d+$' ORDER BY 1);

-- name: owners
SELECT DISTINCT {columns}::text FROM {table} WHERE {columns} IS NOT NULL;

-- name: copy_out
COPY (SELECT {columns} FROM {table}) TO STDOUT (FORMAT binary);

-- name: may_restore
-- Who is asking, who owns the tables or will, and whether the first may act as the second.
SELECT current_user::text, coalesce(pg_get_userbyid(relowner), current_user)::text,
    coalesce(pg_has_role(relowner, 'USAGE'), true)
FROM (SELECT) here LEFT JOIN pg_class ON relnamespace = to_regnamespace('pgrecall') AND relname = 'migrations';

-- name: exists
SELECT to_regclass('pgrecall.' || %(name)s::text) IS NOT NULL;

-- name: seize_table
-- So that nothing is written between the undo file and the restore.
LOCK {table} IN ACCESS EXCLUSIVE MODE;

-- name: has_rows
SELECT EXISTS (SELECT FROM {table});

-- name: access
SELECT role, level FROM pgrecall.access;

-- name: grant_access
SELECT pgrecall.grant_access(%(role)s, %(level)s)::text;

-- name: missing_roles
SELECT unnest(%(roles)s::text[]) EXCEPT SELECT rolname::text FROM pg_roles ORDER BY 1;

-- name: outside_dependents
-- Views, foreign keys and the like in other schemas, which would be dropped with ours.
SELECT DISTINCT pg_describe_object(classid, objid, 0) FROM pg_depend
WHERE deptype = 'n' AND refclassid IN ('pg_class'::regclass, 'pg_proc'::regclass, 'pg_type'::regclass)
    AND (pg_identify_object(refclassid, refobjid, 0)).schema = 'pgrecall'
    AND (pg_identify_object_as_address(classid, objid, 0)).object_names[1] !~ '^pgrecall(\.|$)'
ORDER BY 1;

-- name: drop_statements
-- The schema itself stays, since its owner may not be allowed to create another.
SELECT format('DROP %s IF EXISTS %s CASCADE', replace(o.type, 'partitioned ', ''), o.identity)
FROM pg_depend, pg_identify_object(classid, objid, 0) o
WHERE refclassid = 'pg_namespace'::regclass AND refobjid = to_regnamespace('pgrecall') AND deptype = 'n'
ORDER BY o.type = 'sequence';

-- name: obstacles
-- What would slow a load or tie it to an order: a statement that removes each, and one that brings it back.
SELECT removal, return FROM (
    SELECT 1, format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
        format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE connamespace = 'pgrecall'::regnamespace AND contype = 'f'
    UNION ALL
    SELECT 2, format('DROP INDEX %s', c.oid::regclass), pg_get_indexdef(c.oid) FROM pg_class c
    WHERE relnamespace = 'pgrecall'::regnamespace AND relkind = 'i'
        AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = c.oid AND contype <> 'f')
    UNION ALL
    SELECT 3, format('ALTER TABLE %s DISABLE TRIGGER USER', oid::regclass),
        format('ALTER TABLE %s ENABLE TRIGGER USER', oid::regclass)
    FROM pg_class WHERE relnamespace = 'pgrecall'::regnamespace AND relkind = 'r'
) obstacle (step, removal, return) ORDER BY step, removal;

-- name: empty_table
-- A migration may have put rows in it, which the backup has too.
TRUNCATE {table};

-- name: sequence_statements
-- Past every number that was ever handed out, even where the role that made the backup could not read the sequence.
SELECT format(
    'SELECT setval(%%L, greatest(%%L::bigint, %%s))', s.oid::regclass, %(values)s::jsonb ->> s.relname,
    coalesce('(SELECT max(' || quote_ident(a.attname) || ') FROM ' || a.attrelid::regclass || ')', 'NULL')
)
FROM pg_class s
LEFT JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = ('pg_class'::regclass, s.oid, 'pg_class'::regclass)
LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
WHERE s.relnamespace = 'pgrecall'::regnamespace AND s.relkind = 'S';

-- name: vector_index_statements
-- The index THINGs_hnsw_MODEL is made by create_THING_index(MODEL). A backup names indexes, and holds no SQL to run.
SELECT format('SELECT pgrecall.%%I(%%s)', p.proname, part[2])
FROM unnest(%(indexes)s::text[]) name, regexp_match(name, '^(.*vector)s_hnsw_(\d+)$') part, pg_proc p
WHERE p.pronamespace = 'pgrecall'::regnamespace AND p.proname = 'create_' || part[1] || '_index';

-- name: analyze
ANALYZE {table};
