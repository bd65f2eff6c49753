PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
QUESTION ?= how is the embedded Postgres started

# More than two cores' worth, since many tests wait for another process.
JOBS ?= 3
PYTEST := $(BIN)/pytest --numprocesses $(JOBS) --dist loadfile

.PHONY: run install test soak test-supabase test-clients lint freeze-migrations freeze-database

run: $(VENV)/.installed
	$(BIN)/pgrecall index
	$(BIN)/pgrecall search --limit 3 --max-tokens 500 "$(QUESTION)"

install: $(VENV)/.installed

test: $(VENV)/.installed-dev
	$(PYTEST) $(ARGS)

# The database tests again, behind PgBouncer and without a superuser.
test-supabase: $(VENV)/.installed-dev
	$(PYTEST) --supabase $(ARGS)

# Codex, Gemini CLI and OpenCode against a mock model. Needs Linux and npm: they run with no network but loopback.
OFFLINE := unshare --net $(if $(filter 0,$(shell id -u)),,--map-current-user --keep-caps)
test-clients: $(VENV)/.installed-dev .tools/agents
	@# Postgres is fetched while there is a network.
	$(BIN)/pytest --quiet tests/db/test_embedded.py -k start_and_stop
	$(OFFLINE) sh -c 'ip link set lo up && exec $(BIN)/pytest tests/clients/check_clients.py $(ARGS)'

.tools/agents:
	npm install --prefix $@.new --no-save --no-package-lock --no-audit --no-fund --loglevel=error \
		@openai/codex@0.177 @google/gemini-cli@0.72 opencode-ai@1.19
	mv $@.new $@

# The test of kill -9, with many more rounds.
ROUNDS ?= 100
SEED ?= 1
soak: $(VENV)/.installed-dev
	SOAK_ROUNDS=$(ROUNDS) SOAK_SEED=$(SEED) $(BIN)/pytest --quiet --capture=no tests/faults/test_kills.py

# For a release. From then on, a test fails if one of these files changes.
freeze-migrations:
	cd sql/migrations && shasum --algorithm 256 *.sql > SHA256SUMS

# For a release too: the database that every later version must open.
freeze-database: $(VENV)/.installed-dev
	$(BIN)/pytest --quiet tests/db/freeze_database.py

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# pip comes last into a new environment, so one that was left half made is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null || { \
		echo "pgrecall needs Python 3.11 to 3.14, but $(PYTHON) is $$($(PYTHON) --version 2>&1 | head -n 1)." \
			"Install one, then name it: make run PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	@echo "Installing pgrecall into $(VENV), which takes a minute."
	$(BIN)/pip install --quiet --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $(VENV)/.installed $@
