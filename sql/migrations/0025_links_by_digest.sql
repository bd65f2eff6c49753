-- Until the statistics know a project, any index that starts with it looks free. The planner then took this one to find
-- a file's links, and read all of the project's for each file.
DROP INDEX pgrecall.window_vectors_by_digest;
CREATE INDEX window_vectors_by_digest ON pgrecall.window_vectors (digest, project_id, model_id);
