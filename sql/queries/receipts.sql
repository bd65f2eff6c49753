-- name: find
SELECT answer FROM pgrecall.receipts WHERE owner = current_user AND key = %(key)s;

-- name: record
-- It waits for a first attempt that is still under way, and fails if that one commits. A sender gives up within
-- minutes, so older receipts go.
WITH expired AS (
    DELETE FROM pgrecall.receipts WHERE (owner, key) IN (
        SELECT owner, key FROM pgrecall.receipts
        WHERE owner = current_user AND written_at < now() - interval '10 minutes' FOR UPDATE SKIP LOCKED
    )
)
INSERT INTO pgrecall.receipts (key, answer) VALUES (%(key)s, %(answer)s);

-- name: drop_holding
-- An answer may quote what was written.
DELETE FROM pgrecall.receipts WHERE strpos(answer, %(text)s) > 0;
