import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgrecall.statements.relations import Relation, relate
from pgrecall.statements.words import named_entities, restatement_digest

NEVER_THE_SAME = [
    ("Deploys use blue-green", "Deploys don't use blue-green"),
    ("The API uses port 8080", "The API uses port 9090"),
    ("Alice owns the billing service and its alerts", "Bob owns the billing service and its alerts"),
    ("The gateway calls the scheduler", "The scheduler calls the gateway"),
    ("Run the migrations before the deploy", "Run the migrations after the deploy"),
    ("The parser is written in C++", "The parser is written in C#"),
    ("Copy the folder with cp -r", "Copy the folder with cp -R"),
    ("We chose plan A for the rollout", "We chose plan B for the rollout"),
    ("Tracing is off in production", "Tracing is on in production"),
    ("The offset is -5", "The offset is 5"),
    ("Requires Python >= 3.11", "Requires Python <= 3.11"),
    ("The timeout is 1.5 seconds", "The timeout is 15 seconds"),
    ("部署使用蓝绿发布", "部署不使用蓝绿发布"),
]


@pytest.mark.parametrize(("older", "newer"), NEVER_THE_SAME)
def test_a_different_negation_number_name_or_order_is_never_a_duplicate(older, newer):
    assert restatement_digest(older) != restatement_digest(newer)
    assert relate(newer, older) is not Relation.DUPLICATES


@pytest.mark.parametrize(
    "again", ["the api doesn't use port 8080", "API does not use port 8080!", "  The API  doesn’t use\nport 8080. "]
)
def test_case_articles_contractions_and_punctuation_make_a_restatement(again):
    assert restatement_digest(again) == restatement_digest("The API does not use port 8080.")


@pytest.mark.parametrize(
    ("older", "newer", "relation"),
    [
        ("Deploys use blue-green", "Deploys don't use blue-green", Relation.DENIES),
        ("Never mock the database in tests", "Always mock the database in tests", Relation.DENIES),
        ("Use npm", "Use pnpm, not npm", Relation.DENIES),
        ("部署使用蓝绿发布", "部署不使用蓝绿发布", Relation.DENIES),
        ("The API uses port 8080", "The API uses port 9090", Relation.DIFFERS),
        ("Request timeout 30s", "Request timeout 60s", Relation.DIFFERS),
        ("Use tabs for indentation", "Use spaces for indentation", Relation.DIFFERS),
        ("Prefer tabs over spaces", "Prefer spaces over tabs", Relation.DIFFERS),
        ("Caching is enabled", "Caching is disabled", Relation.DIFFERS),
        ("Invoices are emailed by the cron box", "Invoices are now emailed by a worker", Relation.UPDATES),
        ("Unit tests run with Jest", "We switched from Jest to Vitest", Relation.UPDATES),
        ("Run the linter before each commit", "Run the linter before each git commit", Relation.DUPLICATES),
        ("Replaced Redis with Valkey", "We replaced Redis with Valkey", Relation.DUPLICATES),
        ("Tracing is off in production", "Tracing is on in production", Relation.DENIES),
        ("The API uses port 8080", "The logo is blue", None),
        ("The API uses port 8080", "The dashboard uses port 3000", None),
        ("The API uses port 8080 in staging", "The API uses port 443 in production", None),
        ("Use pnpm", "Use pnpm, not npm", None),
        ("Use ruff for linting", "Use ruff for formatting", None),
        ("Mock the clock in unit tests", "Don't mock the clock in browser tests", None),
        ("Tests for billing live in tests/billing", "Tests for auth live in tests/auth", None),
    ],
)
def test_how_a_newer_text_bears_on_an_older(older, newer, relation):
    assert relate(newer, older) is relation


CHANGED = [
    ("We use Redis for rate limiting", "We stopped using Redis for rate limiting"),
    ("Use black to format code", "Don't use black anymore, use ruff format"),
    ("Max upload size is 10 MB", "The upload size limit is 50 MB"),
    ("The API listens on port 8080", "Port 9090 is what the API listens on"),
    ("The scheduler runs every 5 minutes", "The scheduler runs hourly"),
    ("The pool has 4 processes", "The pool has 8 processes, because 4 could not keep up at peak"),
    ("Node 18 is required", "Node 20 is required"),
    ("We target ES2019", "We target ES2022"),
    ("The project uses npm", "The project uses pnpm"),
    ("Migrations run automatically on deploy", "Migrations must be run manually on deploy"),
    ("Auth uses session cookies", "Auth uses JWT bearer tokens"),
    ("Use requests for HTTP calls", "Use httpx for HTTP calls"),
    ("CI runs on CircleCI", "CI runs on GitHub Actions"),
    ("The default branch is release", "Default branch: main"),
    ("The primary key is an integer", "The primary key is a UUID"),
    ("Maria owns the billing service", "Tom owns the billing service"),
    ("Priya is the release manager", "Jonas is the release manager"),
    ("The image proxy caches thumbnails on disk per tenant", "The image proxy caches thumbnails in S3 per tenant"),
    ("The retry limit is 3", "Bumped the retry limit to 5"),
    ("Logs go to Papertrail", "Datadog replaced Papertrail for logs"),
    ("Error tracking uses Rollbar", "We dropped Rollbar in favour of Sentry"),
    ("The docs are hosted on Read the Docs", "The docs moved to GitHub Pages"),
]
BOTH_TRUE = [
    ("The frontend uses React", "The frontend uses Tailwind"),
    ("The API uses JWT for authentication", "The API uses Redis for caching"),
    ("The user prefers concise answers", "The user prefers dark themes"),
    ("The deploy script requires AWS credentials", "The deploy script requires jq"),
    ("The library supports Python 3.10", "The library supports Python 3.13"),
    ("The worker is written in Go", "The worker is deployed on Fly"),
    ("The session cookie is signed", "The session cookie is HttpOnly"),
    ("The gateway runs on port 8000", "The gateway runs on Kubernetes"),
    ("Always run the linter before pushing", "Always run the tests before pushing"),
    ("Never use npm", "Never use yarn"),
    ("Use tabs in Go", "Use spaces in Python"),
    ("TODO: add retries", "TODO: fix logging"),
    ("Postgres is slow here", "MySQL is slow here"),
    ("Fixed bug 123 in the exporter", "Fixed bug 456 in the exporter"),
    ("The API returns 404 for unknown ids", "The API returns 400 for malformed ids"),
    ("The nightly job takes 20 minutes", "The weekly job takes 3 hours"),
    ("The billing service sends invoices monthly", "The billing service now retries failed webhooks"),
    ("The search index is rebuilt nightly", "The search index is updated by a trigger on insert"),
    ("Auth middleware checks the token", "Auth middleware moved to src/auth/middleware.py"),
    ("Redis holds the sessions", "Removed Redis from the checkout flow"),
]


@pytest.mark.parametrize(("older", "newer"), CHANGED)
def test_a_changed_fact_is_a_conflict_however_it_is_put(older, newer):
    assert relate(newer, older).is_conflict


@pytest.mark.parametrize(("older", "newer"), BOTH_TRUE)
def test_two_true_notes_on_one_subject_do_not_conflict(older, newer):
    assert relate(newer, older) is None


_WORDS = "the API is now not moved from to for , : 8080 Redis uses replaced instead of npm yarn because stop using"
_TEXTS = st.text(max_size=60) | st.lists(st.sampled_from(_WORDS.split()), max_size=8).map(" ".join)


@given(_TEXTS, _TEXTS)
def test_no_text_conflicts_with_itself_or_breaks_the_comparison(one, other):
    assert relate(one, one) in (None, Relation.DUPLICATES)
    assert relate(one, other) in (None, *Relation)


def test_entities_are_names_and_identifiers():
    text = "Restart the worker when Redis drops, or retry_job hangs. Then tell the SRE team."
    assert named_entities(text) == ["Redis", "retry_job", "SRE"]
