-- What each content says about names, from which references are resolved. Derived data: it is read from the stored
-- text after the keywords, so that searches need not wait for it.
CREATE TABLE pgrecall.facts (
    project_id integer NOT NULL,
    content_id integer NOT NULL,
    format integer NOT NULL,
    -- The CRC-32 of each name that it declares, and of each that it uses, as little-endian uint32.
    declared bytea NOT NULL,
    used bytea NOT NULL,
    -- JSON, compressed with zstd.
    data bytea NOT NULL,
    PRIMARY KEY (project_id, content_id, format),
    FOREIGN KEY (project_id, content_id) REFERENCES pgrecall.contents (project_id, id) ON DELETE CASCADE
);
ALTER TABLE pgrecall.facts ALTER data SET STORAGE EXTERNAL;

-- Whoever can read a text may add its facts, since its owner may never ask for them.
ALTER TABLE pgrecall.facts ENABLE ROW LEVEL SECURITY;
CREATE POLICY reads ON pgrecall.facts FOR SELECT USING (
    EXISTS (SELECT FROM pgrecall.contents c WHERE c.project_id = facts.project_id AND c.id = content_id)
);
CREATE POLICY adds ON pgrecall.facts FOR INSERT WITH CHECK (
    EXISTS (SELECT FROM pgrecall.contents c WHERE c.project_id = facts.project_id AND c.id = content_id)
);
