-- Keyword indexes record the version of the terms that they hold, and the program rebuilds those of an earlier one.

ALTER TABLE pgrecall.histories ADD terms_version integer NOT NULL DEFAULT 1;
ALTER TABLE pgrecall.histories ALTER terms_version SET DEFAULT 2;

-- ASCII text has the same terms in both.
ALTER TABLE pgrecall.memory_scopes ADD terms_version integer NOT NULL DEFAULT 2;
UPDATE pgrecall.memory_scopes SET terms_version = 1
WHERE id IN (SELECT scope_id FROM pgrecall.memories m WHERE m::text ~ '[^[:ascii:]]');

-- Memories that `move_memories` moves bring their postings along, however old those are.
CREATE FUNCTION pgrecall.inherit_terms_version() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE pgrecall.memory_scopes target SET terms_version = origin.terms_version FROM pgrecall.memory_scopes origin
    WHERE target.id = NEW.scope_id AND origin.id = OLD.scope_id AND origin.terms_version < target.terms_version;
    RETURN NULL;
END
$$;
CREATE TRIGGER inherit_terms_version AFTER UPDATE OF scope_id ON pgrecall.memories
FOR EACH ROW WHEN (OLD.scope_id <> NEW.scope_id) EXECUTE FUNCTION pgrecall.inherit_terms_version();
