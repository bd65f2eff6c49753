-- name: tables
SELECT relname, pg_total_relation_size(oid) FROM pg_class
WHERE relnamespace = 'pgrecall'::regnamespace AND relkind = 'r' ORDER BY 2 DESC;

-- name: checkout
SELECT id, windows FROM pgrecall.checkouts WHERE NOT published;
