# What the manual of 0.1.0 promises. Later versions may add to all of this, and may take nothing away.

flags:
  "": --env-file --version
  audit: -p --project --all --json
  audit cleanup: -p --project --all --json --apply --no-llm
  audit dashboard: -p --project --all --json --demo --output --no-open
  audit report: -p --project --all --json --verbose --max-tokens --no-llm -y --yes
  audit restore: --list --json
  audit score: -p --project --json --type --no-llm -y --yes
  completion: ""
  context: -p --project --json --max-tokens
  db backup: --json --replace
  db restore: --json --replace --owner
  db schema, db start, db status, db stop, doctor, hooks install, hooks remove: --json
  list, project merge, project rename, remove, sessions agents, version: --json
  decision list, task list: -p --project --json --status -n --limit
  decision mark, memory confirm, memory history, memory pin, memory restore, memory unpin: -p --project --json
  decision record: -p --project --json --rationale --alternative --tag --cite --supersedes
  hook session-start, hooks run: ""
  index: -p --project --json --path -e --extensions --max-file-size --force-include --clear --reembed --background
    --watch -q --quiet
  init: --json --client -y --yes --skip --remote-transcripts --no-remote-transcripts --dry-run
  map, summary, symbol: -p --project --json --max-tokens
  memory edit: -p --project --json --content -c --category --importance --tag --entity --cite --supersedes --expires
    --global --no-global
  memory export: -p --project --all --json --format
  memory forget: -p --project --json --reason
  memory import: -p --project --json --dry-run --global
  memory list: -p --project --all --json -n --limit --max-tokens -c --category --tag --entity --state
  memory save: -p --project --json -c --category --importance --tag --entity --cite --supersedes --expires --global
    --pin --context
  memory search: -p --project --all --json -n --limit --max-tokens -c --category --tag --entity
  memory stats: -p --project --all --json
  reflect: -p --project --json --apply --restore --tier -y --yes
  search: -p --project --all --json -n --limit --max-tokens --include --language --like
  sessions export: --json --agent --role -o --output
  sessions forget: --json --agent -y --yes
  sessions list: -p --project --json --agent --file --since --no-subagents --min-turns -n --limit --offset
  sessions search: -p --project --json --agent --file --since --no-subagents --min-turns -n --limit --role --max-tokens
  sessions show: --json --agent --offset -n --limit --role --only-human
  sessions sync: --json --dry-run --rebuild
  task add: -p --project --json --description --priority --status --note
  task block, task done, task start: -p --project --json --note
  task update: -p --project --json --title --description --priority --status --note
  uninstall: --json -y --yes --dry-run
  upgrade: --json --dry-run

# `!` marks the arguments that a call must give. No other may become one.
tools:
  search_code: query limit include language like project max_tokens cwd
  find_symbol: name! project max_tokens cwd
  get_file_summary: file_path! project max_tokens cwd
  get_codebase_map: path project max_tokens cwd
  list_projects: cwd
  memory_save: content category importance cite tags entities pinned scope supersedes expires context id confirm
    project cwd
  memory_search: query category tags entities state limit project max_tokens cwd
  memory_forget: id! reason restore project cwd
  project_context: project max_tokens cwd
  task_save: title description status priority notes id project cwd
  decision_record: title! decision! rationale alternatives cite tags supersedes project cwd
  task_list, decision_list: status limit project max_tokens cwd
  search_sessions: query! agent project role file since subagents min_turns limit max_tokens
  list_sessions: agent project file since subagents min_turns offset limit max_tokens
  get_session: session_id! offset limit only_human roles agent max_tokens
  memory_audit: project
  memory_report: verbose project max_tokens
  memory_cleanup: memories apply restore project max_tokens
  memory_score: content! memory_type project
  memory_dashboard: demo open_browser project
  status, refresh: project cwd

# Each with a value that it accepts. The test fills in those in angle brackets.
settings:
  PGRECALL_DATABASE_URL: <database>
  PGRECALL_READ_DATABASE_URL: <database>
  PGRECALL_POSTGRES_BIN: <folder>
  PGRECALL_CACHE_DIR: <folder>
  PGRECALL_EMBEDDER: none
  PGRECALL_EMBEDDING_URL: <server>
  PGRECALL_EMBEDDING_KEY: not-a-key
  PGRECALL_EMBEDDING_MODEL: small
  PGRECALL_EMBEDDING_DIMENSIONS: 4000
  MISTRAL_API_KEY: not-a-key
  OPENAI_API_KEY: not-a-key
  ANTHROPIC_API_KEY: not-a-key
  KIMI_API_KEY: not-a-key
  MINIMAX_API_KEY: not-a-key
  PGRECALL_MAX_FILE_SIZE: 64MB
  PGRECALL_FORCE_INCLUDE: "*.lock,dist/"
  PGRECALL_MAX_TOKENS: 20000
  PGRECALL_HIDDEN_TOOLSETS: code,memory,sessions,audit
  PGRECALL_WATCH: false
  PGRECALL_KEEP_UNUSED_DAYS: 3
  PGRECALL_REMOTE_MEMORY_VECTORS: true
  PGRECALL_LLM: custom
  PGRECALL_LLM_URL: <server>
  PGRECALL_LLM_MODEL: small
  PGRECALL_LLM_KEY: not-a-key
  PGRECALL_REMOTE_TRANSCRIPTS: true
  PGRECALL_POLL_INTERVAL_SECONDS: 0
  PGRECALL_AUTO_DISCOVER: false
  PGRECALL_REGISTRY_URL: <server>
  PGRECALL_PROJECT_ROOTS: <folder>
  PGRECALL_EXCLUDE_PROJECTS: diary
  PGRECALL_EXCLUDE_AGENTS: codex
  PGRECALL_LANGUAGE: zh
  PGRECALL_AUDIT_WEIGHT_IMPORTANCE: 0.1
  PGRECALL_AUDIT_WEIGHT_RECENCY: 0.2
  PGRECALL_AUDIT_WEIGHT_CREDIBILITY: 0.3
  PGRECALL_AUDIT_WEIGHT_ACCURACY: 0.4
  PGRECALL_AUDIT_KEEP_ABOVE: 4
  PGRECALL_AUDIT_DELETE_BELOW: 2
  PGRECALL_AUDIT_STALE_DAYS: 10
  PGRECALL_AUDIT_STALE_DAYS_PROJECT: 20
  PGRECALL_AUDIT_STALE_DAYS_USER: 30

# The steps run in order, in a repository called shop. A step is a command to `run`, a `tool` or a `resource`.
#   json: keys of the reply to --json. `a(b c)` are those of an object, or of each entry of a list that is not empty.
#   text: a pattern that the plain reply holds. A command with both runs twice, with --json first.
#   keep: a name for the id in the reply, which later steps give in angle brackets.
scenario:
  - {run: version, json: version, text: '^pgrecall \d'}
  - {run: db start, json: &database embedded running postgres pgvector schema_version bytes role access}
  - {run: db status, json: *database, text: '^access: owner$'}
  - {run: db schema, json: version sql, text: CREATE SCHEMA pgrecall}
  - {run: completion bash, text: _PGRECALL_COMPLETE}

  - run: index
    json: project path files windows changed removed parsed embedded pending skipped(path reason) notes
    text: '^shop: 2 files, 2 windows'
  - {run: index --project blog --path ../blog -e ts --max-file-size 8MB --force-include '' --clear, text: '^blog: 1 file'}
  - run: list
    json: projects(name path files windows pending embedder model) unindexed
    text: '^shop, \S+: 2 files'
  - run: search "how is a payment refunded" --limit 1 --language py --include '*.py' --max-tokens 200
    json: hits(project path start_line end_line symbol score text) memories checkouts(project path) notes
    text: &hit '^billing.py:4-5 refund_payment\n4 def refund_payment\(order\):$'
  - {run: search -, stdin: refund_payment, text: *hit}
  - {run: search --like billing.py:4, text: '^orders.py:\d'}
  - {run: search render --all, text: &page '^\[blog\] page.ts:1-1 renderPage$'}
  - {run: search render -p shop -p blog, text: *page}
  - {run: search zzyzx, text: '^No matches\.$'}
  - run: symbol refund_payment
    json: definitions(path start_line end_line name) references(path line) total_definitions total_references similar notes
    text: &symbol '^billing.py:4-5 function refund_payment$(?s:.*)^orders.py.* cancel'
  - {run: map, json: project map notes, text: &map 'billing.py: refund_payment'}

  - run: memory save "refund_payment ignores tax" -c gotcha --importance 0.8 --tag money --entity VAT --cite billing.py
      --expires 30d --context review
    json: &saved id project outcome conflicts duplicates superseded citations
    text: '^Strengthened <tax>'
    keep: tax
  - {run: memory save "Deploys run on Fridays", text: '^Saved \w{8} \(fact\) in shop', keep: fridays}
  - {run: memory save "Deploys never run on Fridays", json: conflicts(id content reason), keep: never}
  - {run: memory save - --global --pin, stdin: I like short answers, text: global}
  - run: memory search "refund tax" --category gotcha --tag money --entity VAT --all
    json: memories(id project content category importance pinned stale citations score)
    text: &tax '^<tax> \[gotcha.*\] refund_payment ignores tax'
  - run: memory edit <never> --content "Deploys never run on a Friday" --supersedes <fridays>
    json: &memory id project content category importance pinned citations tags entities author created_at
    text: a Friday
  - run: memory list --state superseded
    json: memories(id project content category importance pinned stale citations) total
    text: '^<fridays> .*superseded by <never>'
  - {run: memory pin <tax>, json: *memory, text: '<tax> .*pinned'}
  - {run: memory unpin <tax>, json: *memory}
  - {run: memory confirm <tax>, json: *memory}
  - {run: memory forget <never> --reason doubted, json: *memory}
  - {run: memory restore <never>, json: *memory}
  - {run: memory history <never>, json: id content history, text: 'forgotten.*doubted'}
  - {run: memory stats --all, json: total projects, text: '^shop: 2 memories'}

  - {run: task add "Add tax" --description VAT --priority 1 --note soon, json: &task id status task, keep: task}
  - {run: task start <task>, json: *task}
  - {run: task block <task> --note waiting, json: *task}
  - {run: task update <task> --title "Add VAT" --status active, json: *task}
  - {run: task add Ship, text: '\[pending, P2\] Ship', keep: ship}
  - {run: task done <ship>, json: *task}
  - {run: task list, json: tasks(id title status priority) total, text: &tasks '^<task> \[active, P1\] Add VAT'}
  - {run: decision record Money "Store cents" --rationale Exact --alternative floats --tag money, json: *saved, keep: cents}
  - {run: decision mark <cents> revisit, json: *memory}
  - {run: decision list --status revisit, json: decisions(id), text: &decisions '^<cents> .*Money: Store cents'}
  - {run: context --max-tokens 500, json: memories summary tasks decisions globals totals context, text: *tax}
  - {run: hook session-start, stdin: '{"cwd": "<root>/shop"}', text: '\A<pgrecall-context>$(?s:.*)ignores tax'}

  - {run: sessions sync, json: sources sessions turns agents, text: up to date}
  - {run: sessions agents, json: agents absent, text: '^claude-code: ok'}
  - run: sessions search "migration hangs" --agent claude --since 2026-01-01 --role user --no-subagents --min-turns 2
    json: hits(agent session_id parent_id is_subagent title project folder branch model started_at updated_at turns resume
      source_gone turn role time text excerpt score) notes
    text: &turn '\A\[Quoted history.*\nclaude-code 7ec78a59.*\n +#0 user: Why does the «migration» «hang»'
  - run: sessions list --project shop --file billing.py
    json: sessions(agent session_id parent_id is_subagent title project folder branch model started_at updated_at turns
      resume source_gone) total has_more
    text: &sessions '^claude-code 7ec78a59(?s:.*)^total=1 has_more=false'
  - run: sessions show 7ec7 --offset 0 --limit 1
    json: agent session_id title resume turns(turn role time text) total has_more subagents
    text: &turns '^#0 user: Why.*\ntotal=4 has_more=true offset=1$'
  - {run: sessions export 7ec7, json: markdown output, text: '^# Why does the migration hang'}
  - run: summary billing.py
    json: path language lines description outline summary memories(id) sessions(session_id) notes
    text: &summary '^billing.py \(python, 5 lines\)\nTaking money.\n4-5 def refund_payment'

  - {tool: search_code, with: {query: how is a payment refunded, limit: 1}, text: *hit}
  - {tool: search_code, with: {query: render, project: "*"}, text: *page}
  - {tool: search_code, with: {query: render, cwd: <root>/blog}, text: '\A\[blog, <root>/blog\]\npage.ts'}
  - {tool: search_code, with: {query: refund, querry: x}, text: '\AError: .*querry'}
  - {tool: find_symbol, with: {name: refund_payment}, text: *symbol}
  - {tool: get_file_summary, with: {file_path: billing.py, project: shop}, text: *summary}
  - {tool: get_codebase_map, text: *map}
  - {tool: list_projects, text: '^blog, \S+: 1 file'}
  - {tool: memory_save, with: {content: Orders are kept a year, tags: [law], cite: [orders.py]}, text: '^Saved', keep: year}
  - {tool: memory_save, with: {id: <year>, pinned: true}, text: '<year> .*pinned'}
  - {tool: memory_forget, with: {id: <year>, reason: doubted}, text: '^Forgot <year>'}
  - {tool: memory_forget, with: {id: <year>, restore: true}, text: '^Restored <year>'}
  - {tool: memory_search, with: {query: refund tax, project: "*"}, text: *tax}
  - {tool: project_context, text: *tax}
  - {tool: task_save, with: {title: Archive, priority: 0, notes: soon}, text: '\[pending, P0\] Archive'}
  - {tool: task_list, with: {status: active}, text: *tasks}
  - {tool: decision_record, with: {title: Queue, decision: Use Postgres, alternatives: [Redis]}, text: '^Saved'}
  - {tool: decision_list, text: *decisions}
  - {tool: search_sessions, with: {query: migration hangs}, text: *turn}
  - {tool: list_sessions, with: {project: shop}, text: *sessions}
  - {tool: get_session, with: {session_id: 7ec7, limit: 1}, text: *turns}
  - {tool: memory_audit, text: &count '^Memories: \d+ \(3 in files'}
  - {tool: memory_report, with: {verbose: true}, text: &health '^Health \d+/100'}
  - {tool: memory_score, with: {content: cancel refunds the order, memory_type: project}, text: &score 'Importance \d'}
  - {tool: memory_cleanup, text: &preview '^Preview(?s:.*)freeze.md'}
  - {tool: memory_cleanup, with: {apply: true}, text: '^Removed(?s:.*)freeze.md'}
  - {tool: memory_cleanup, with: {restore: last}, text: &restored '^Restored(?s:.*)freeze.md'}
  - {tool: memory_dashboard, with: {open_browser: false}, text: '\.html$'}
  - {tool: refresh, text: '^Code: shop(?s:.*)^Transcripts'}
  - {tool: status, text: '^pgrecall \d.*pgvector(?s:.*)^Code: shop(?s:.*)^Memory: (?s:.*)claude-code'}
  - {resource: "pgrecall://project/shop/context", text: *tax}
  - {resource: "pgrecall://project/shop/decisions", text: *decisions}
  - {resource: "pgrecall://project/shop/tasks", text: *tasks}
  - {resource: "pgrecall://memories/global", text: I like short answers}

  - {run: audit, json: projects, text: *count}
  - run: audit report --no-llm
    json: health counts model calls indexes notes unjudged_pairs duplicates
      memories(id path project type age_days action score scores by_model reasons evidence)
      conflicts(older(id path text) newer(id path text) project kind severity reason)
    text: *health
  - {run: audit score "cancel refunds the order" --type project, json: action score scores evidence, text: *score}
  - {run: audit cleanup, json: memories, text: *preview}
  - {run: audit cleanup --apply, json: removed}
  - {run: audit restore --list, json: cleanups}
  - {run: audit restore, text: *restored}
  - {run: audit dashboard --demo --no-open --output ../page.html, json: path, text: 'page\.html$'}

  - run: reflect --tier sqlite
    json: &plan project tier applied before after protected merged pruned promoted summary notes
    text: local tier
  - {run: reflect shop --apply --tier local, json: *plan}
  - {run: reflect --restore, json: project restored summary notes}
  - run: memory import ../notes
    json: source dry_run imported updated unchanged tasks projects skipped(path reason) notes
  - {run: memory export ../all.md --all, json: path format memories tasks summaries notes}
  - {run: memory export --format jsonl, text: '^\{.*"kind": ?"memory"'}
  - {run: sessions forget 7ec7 --yes, json: agent session_id forgotten}

  - {run: init --dry-run, text: '^planned +claude-code'}
  - {run: init --client cursor --skip index --skip memory, json: &steps ok steps(name status detail fix)}
  - {run: hooks install, json: folder changed}
  - {run: hooks run, text: '\A\Z'}
  - {run: hooks remove, json: folder changed}
  - run: doctor
    json: ok checks(name status detail fix) settings(name value source)
    text: '^ok +database'
  - {run: uninstall --yes, json: *steps}
  - {run: upgrade --dry-run, json: *steps}

  - {run: project rename blog journal, json: renamed project}
  - {run: project merge journal shop, json: merged project memories tasks}
  - {run: db backup ../backup.zip, json: path bytes created_at schema_version role complete rows tables notes}
  - run: db restore ../backup.zip --replace
    json: path bytes created_at schema_version role complete rows tables notes undo owners
  - {run: remove shop, json: removed}
  - {run: db stop, json: stopped}
