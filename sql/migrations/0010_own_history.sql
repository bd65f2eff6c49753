-- `db redact` takes secrets out of a memory's history. A member may do so where the history is theirs alone. That of a
-- shared memory is the team's undo, and only the role that owns the tables can change it.
CREATE POLICY edits ON pgrecall.memory_events FOR UPDATE USING (
    EXISTS (
        SELECT FROM pgrecall.memories m JOIN pgrecall.memory_scopes s ON s.id = m.scope_id
        WHERE m.id = memory_id AND s.owner = current_user
    )
);
