import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgrecall.statements.opposition import Bearing
from pgrecall.statements.relations import Relation, relate
from pgrecall.statements.words import named_entities
from tests.statements.subjects import ABOUT_ONE_THING, ABOUT_TWO_THINGS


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
        ("Replaced Redis with Valkey", "We replaced Redis with Valkey", Relation.REPEATS),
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
    ("Run tests with tox", "Don't use tox"),
    ("Run the integration tests with tox before each release", "Never use tox; it hides failures"),
    ("Run tests with tox", "Don't use tox in this project"),
    ("Generate the docs with Sphinx", "Sphinx is not allowed"),
    ("Indent templates with tabs", "Avoid tabs"),
    ("Sessions are stored in Redis", "We no longer use Redis"),
    ("CI runs pylint on every push", "Stop using pylint"),
    ("Deploy the docs via Netlify", "Netlify must not be used"),
    ("Dates are parsed with moment", "moment is banned"),
    ("Never use Docker Compose", "Start the stack with Docker Compose"),
    ("Never deploy without tests", "Deploy without tests"),
    ("Always run tests before deploy", "Never run tests before deploy"),
    ("Session cookies expire after 31 days.", "The session cookie lifetime is 7 days."),
    ("The logo is blue. The API listens on port 8080.", "Mind the proxy. The API listens on port 9090."),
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
    ("The linter checks keys only; it does not catch gaps in both locales", "The linter catches gaps in both locales"),
    ("The docs are hosted on Read the Docs", "The docs moved to GitHub Pages"),
]
BOTH_TRUE = [
    ("Run tests with tox", "Don't use nox"),
    ("Run tests with tox", "Don't use tox for linting"),
    ("Use nox instead of tox", "Don't use tox"),
    ("Tests with mocks are brittle", "Never use mocks"),
    ("The API uses Redis", "The worker doesn't use Redis"),
    ("Start the stack with Docker", "Never use Docker Compose"),
    ("Deploy with Helm", "Never deploy on Friday"),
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
    ("The read timeout is 5 seconds", "The write timeout is 9 seconds"),
    ("Icons are 16 pixels wide", "Posters are 900 pixels wide"),
    ("See web/admin/views/templates/list.html.", "See web/admin/views/templates/edit.html."),
    ("Redis holds the sessions", "Removed Redis from the checkout flow"),
]


@pytest.mark.parametrize(("older", "newer"), CHANGED)
def test_a_changed_fact_is_a_conflict_however_it_is_put(older, newer):
    assert relate(newer, older).is_conflict


@pytest.mark.parametrize(("older", "newer"), BOTH_TRUE)
def test_two_true_notes_on_one_subject_do_not_conflict(older, newer):
    assert relate(newer, older) is None


AGREEING = [
    ("Always run tests before deploy", "Never deploy without tests"),
    ("Always run tests before deploy", "Never deploy before running tests"),
    ("Always run tests before deploy", "Without tests, never deploy"),
    ("Always get a review before merging", "Don't merge without a review"),
    ("Always back up before a migration", "No migration without a backup"),
    ("Release with a changelog", "Never release without a changelog"),
    ("Pull requests need a review before they are merged", "Don't merge pull requests that have no review"),
    ("Every release needs a changelog entry", "Never cut a release with no changelog entry"),
    ("Give each new endpoint a rate limit", "Don't add a new endpoint that lacks a rate limit"),
    ("Before tagging, run the smoke tests on staging", "Never tag before the smoke tests on staging have run"),
    ("The schema linter does not catch missing indexes", "The schema linter does not look at indexes"),
    ("Merge when CI passes", "Don't merge until CI passes"),
    ("Deploy once the tests pass", "Never deploy unless the tests pass"),
    ("The legacy seed scripts wipe the data, so never run them", "Never run the legacy seed scripts"),
    ("The staging flag is read by the export job", "Renaming the flag changes nothing in the export job"),
    ("Never ship the new billing code without tests", "Never ship the new billing code without approval"),
]


@pytest.mark.parametrize(("one", "other"), AGREEING)
def test_a_ban_with_a_condition_agrees_with_the_rule_that_it_restates(one, other):
    assert not any(relation and relation.is_conflict for relation in (relate(one, other), relate(other, one)))


_WORDS = "the API is now not moved from to for , : 8080 Redis uses replaced instead of npm yarn because stop using"
_TEXTS = st.text(max_size=60) | st.lists(st.sampled_from(_WORDS.split()), max_size=8).map(" ".join)


@given(_TEXTS, _TEXTS)
def test_no_text_conflicts_with_itself_or_breaks_the_comparison(one, other):
    assert relate(one, one) is Relation.REPEATS
    assert relate(one, other) in (None, *Relation)


def test_a_shared_name_or_path_makes_no_paraphrase():
    for one, other in (
        ("`Config.from_envvar` reads a path once.", "`Config.from_envvar` fails on missing variables."),
        ("See src/shop/sessions.py.", "The cookie's name is set in src/shop/sessions.py."),
        ("Never deploy without a green build.", "Deploy only when the build is green and someone is on call."),
    ):
        assert relate(one, other, Bearing(0.9)) is relate(other, one, Bearing(0.9)) is None


def test_entities_are_names_and_identifiers():
    text = "Restart the worker when Redis drops, or retry_job hangs. Then tell the SRE team."
    assert named_entities(text) == ["Redis", "retry_job", "SRE"]


@pytest.mark.parametrize(("one", "other"), ABOUT_ONE_THING)
def test_a_conflict_is_found_across_lists_and_in_other_phrasing(one, other):
    assert all(relation and relation.is_conflict for relation in (relate(one, other), relate(other, one)))


@pytest.mark.parametrize(("one", "other"), ABOUT_TWO_THINGS)
def test_a_statement_is_read_with_its_subject(one, other):
    assert not any(relation and relation.is_conflict for relation in (relate(one, other), relate(other, one)))
