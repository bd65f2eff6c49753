def test_tasks_flow_to_done_and_keep_every_note(app):
    def listed(*arguments):
        return [(task["title"], task["status"]) for task in app.json("task", "list", *arguments)["tasks"]]

    docs = app.json("task", "add", "Write docs", "--description", "All of them")["id"]
    fix = app.json("task", "add", "Fix login", "--priority", 0)["id"]
    assert listed() == [("Fix login", "pending"), ("Write docs", "pending")]
    app.run("task", "block", docs[:6], "--note", "Waiting for the API")
    assert listed() == [("Write docs", "blocked"), ("Fix login", "pending")]
    app.run("task", "start", docs)
    app.run("task", "update", docs, "--description", "The README")
    done = app.json("task", "done", docs, "--note", "Shipped")["task"]
    assert done["notes"] == ["Waiting for the API", "Earlier description: All of them", "Shipped"]
    assert done["completed_at"] and listed("--status", "done") == [("Write docs", "done")]
    whole = app.run("task", "show", docs).stdout
    assert (
        "  The README\n  Note: Waiting for the API\n" in whole and app.run("memory", "search", docs[:8]).stdout == whole
    )
    for query, titles in {
        "readme": ["Write docs"],
        "fixing the login": ["Fix login"],
        "login page colours": [],
    }.items():
        assert [task["title"] for task in app.json("memory", "search", query)["tasks"]] == titles
    reopened = app.json("task", "reopen", docs)["task"]
    assert (reopened["status"], reopened["completed_at"]) == ("pending", None)
    assert "pending, active, blocked, done" in app.error("task", "update", fix, "--status", "wip", status=2)
    assert "0 (most urgent)" in app.error("task", "update", fix, "--priority", 9, status=2)
    assert f"{fix[:8]} (Fix login)" in app.error("task", "done", "0" * 12)
    assert listed() == [("Fix login", "pending"), ("Write docs", "pending")]


def test_a_decision_is_searchable_and_can_be_superseded(app):
    def statuses(*arguments):
        return [(d["decision"], d["status"]) for d in app.json("decision", "list", *arguments)["decisions"]]

    old = app.json("decision", "record", "Queue", "Use Redis", "--rationale", "It is there", "--alternative", "Kafka")
    assert app.json("memory", "search", "kafka")["memories"][0]["content"] == (
        "Queue: Use Redis\nWhy: It is there\nAlternatives: Kafka"
    )
    assert "supersedes it" in app.error("memory", "edit", old["id"], "Something else")
    new = app.json("decision", "record", "Queue", "Use Postgres", "--supersedes", old["id"])
    assert statuses() == [("Use Postgres", "active"), ("Use Redis", "superseded")]
    app.run("decision", "mark", new["id"], "revisit")
    assert (statuses("--status", "active"), statuses("--status", "revisit")) == ([], [("Use Postgres", "revisit")])
    assert "active, revisit, superseded" in app.error("decision", "list", "--status", "old", status=2)
    assert "Redis" not in app.run("context").stdout


def test_a_decision_is_counted_once_and_its_remarks_stand_apart_from_its_alternatives(app):
    app.run("decision", "record", "Pages", "Use one", "--alternative", "Two", "--cite", "web/index.js")
    assert app.run("decision", "list").stdout.endswith("\n  Alternatives: Two\n  (code: web/index.js)\n")
    assert app.run("memory", "stats").stdout == "app: 1 memory (1 decision), 1 citing code\n"
