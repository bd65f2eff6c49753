"""Only what is provably the same is ever taken for one note."""

import random

import pytest

from pgrecall.statements.opposition import Bearing
from pgrecall.statements.relations import Relation, relate
from pgrecall.statements.sameness import repeats, restatement_digest, restates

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
    ("Skip the upload when `!ready` in the sync job", "Skip the upload when `ready` in the sync job"),
    ("The nightly export to the data warehouse ✅", "The nightly export to the data warehouse ❌"),
    ("Compare the ids with == in the router", "Compare the ids with === in the router"),
    ("Pin the router package to ^1.2", "Pin the router package to ~1.2"),
    ("The team plan costs $20 a month", "The team plan costs €20 a month"),
    ("The upload limit is 10 Mb", "The upload limit is 10 MB"),
    ("The upload limit is 10Mb", "The upload limit is 10MB"),
    ("the upload limit is 10 mb", "the upload limit is 10 MB"),
    ("Pass *args to the handler", "Pass **args to the handler"),
    ("Take the default with x ?? y", "Take the default with x ? y"),
    ("Divide with a / b in the pager", "Divide with a // b in the pager"),
    ("The proxy serves /api/ first", "The proxy serves /api first"),
    ("The retry loop runs over 1..5", "The retry loop runs over 1...5"),
    ("Settings are read from .env", "Settings are read from env"),
    ("The limit is ten Mb an upload", "The limit is ten MB an upload"),
    ("The server clears the cache on start", "The server seldom clears the cache on start"),
    ("The sensor board draws 5 mW", "The sensor board draws 5 MW"),
    ("Der Cache wird beim Start des Servers geleert", "Der Cache wird beim Start des Servers nicht geleert"),
    ("Сервер очищает кэш при каждом запуске приложения", "Сервер не очищает кэш при каждом запуске приложения"),
    ("使用共享账号登录生产环境的服务器", "避免使用共享账号登录生产环境的服务器"),
    ("Le serveur vide le cache à chaque démarrage", "Le serveur ne vide pas le cache à chaque démarrage"),
    ("El servidor borra la caché en cada arranque", "El servidor nunca borra la caché en cada arranque"),
    ("De cache van de server is leeg bij het starten", "De cache van de server is niet leeg bij het starten"),
    ("Serwer czyści pamięć podręczną przy każdym starcie", "Serwer nie czyści pamięć podręczną przy każdym starcie"),
    ("Sunucu her açılışta önbelleği temizler", "Sunucu her açılışta önbelleği temizlemez"),
    ("Ο διακομιστής καθαρίζει τη μνήμη στην εκκίνηση", "Ο διακομιστής δεν καθαρίζει τη μνήμη στην εκκίνηση"),
    ("الخادم يمسح الذاكرة عند كل تشغيل", "الخادم لا يمسح الذاكرة عند كل تشغيل"),
    ("השרת מנקה את המטמון בכל הפעלה", "השרת לא מנקה את המטמון בכל הפעלה"),
    ("सर्वर हर बार कैश साफ़ करता है", "सर्वर हर बार कैश साफ़ नहीं करता है"),
    ("เซิร์ฟเวอร์ล้างแคชทุกครั้งที่เริ่มทำงาน", "เซิร์ฟเวอร์ไม่ล้างแคชทุกครั้งที่เริ่มทำงาน"),
    ("起動時にキャッシュを削除します", "起動時にキャッシュを削除しません"),
    ("서버는 시작할 때 캐시를 지운다", "서버는 시작할 때 캐시를 안 지운다"),
]
NOT_PROVABLY_THE_SAME = [
    "Run the (|slow )tests before a release",
    "The worker (|rarely )retries a failed job",
    "The tests do not (|always )pass on Windows",
    "Run (|just )the unit tests",
    "Set the restart policy to( always|)",
    "There are (a |)few flaky tests",
    "Schalte den Cache( an|)",
    "The report reads the user(s|) table",
    "The cache (is|was) shared",
    "Deploys are frozen(.|?)",
    "No(,|) retry on a timeout",
    "Deploy(. Never| never.) on Friday test it",
    "Call save(!|) in background jobs",
    "In jobs call record.save(!|)",
    "The field has the type String(?|)",
    "End the block with return x(;|)",
    "Stage it with git add( .| ..)",
    "Copy it with cp -r src/(.|) out",
    "Clear it with rm -rf /( |)tmp/x",
    'Write the port as (8080|"8080")',
    "Write strings as ('x'|\"x\")",
    'The button says "(Sign|sign) in"',
    "The greeting is `(the |)end`",
    "The model is `(User|user)`",
    "Set (DEBUG|debug) to 1",
    "Sizes are given in (Mb|MB)",
    "Send it to (us|US) first",
    "The config is in src/(App|app).ts",
    "The field is user(Id|id)",
    "The buffer holds 10(³|3) entries",
    "Prüfe die Ma(ße|sse)",
    "It grows by 5(%|) a day",
    "The flow is A (→|←) B",
    "retry:\n(  |)limit: 3",
    "The config:\n```\na:\n(  |)b: 1\n```",
]
FILLERS = [
    "(Always run|Run) the linter before committing",
    "(Please run|Run) the linter before committing",
    "Run the linter before committing(, please|)",
    "(Just run|Run) ruff before committing",
    "(We use|Use) pnpm for installs",
    "The build is (really |)slow on Windows",
    "(Never|Don't) push to main",
    "Never (ever |)push to main",
    "(Note that the|The) cache is cleared on start",
    "(Make sure to run|Run) the linter first",
    "(Note: the|The) cache is cleared on start",
    "Run all (of |)the tests before a release",
    "Ensure (that |)the tests pass",
    "Tag (each|every) release",
    "Back up (our|the) database nightly",
]
RESTATEMENTS = [
    ("The API does not use port 8080.", "the api doesn't use port 8080"),
    ("The API does not use port 8080.", "API does not use port 8080!"),
    ("The API does not use port 8080.", "  The API  doesn’t use\nport 8080. "),
    ("the api does not use port 8080", "The API does not use port 8080."),
    ("The upload limit is 10 MB", "the upload limit is 10 mb"),
    ("Run `make test`, then push.", "Run make test then push"),
    ("Never push to the main branch", "NEVER Push To The Main Branch"),
    ("A deploy needs Postgres", "Deploy needs postgres"),
    ("Сервер очищает кэш.", "сервер очищает кэш"),
    ("缓存已启用。", "缓存已启用"),
]


def both(pattern):
    head, _, rest = pattern.partition("(")
    choices, _, tail = rest.partition(")")
    return [head + choice + tail for choice in choices.split("|")]


@pytest.mark.parametrize(("one", "other"), NEVER_THE_SAME)
def test_a_different_sign_unit_negation_number_name_or_order_is_not_even_a_likely_duplicate(one, other):
    for relation in (relate(one, other), relate(other, one)):
        assert relation is None or relation.is_conflict
    assert not (restates(one, other) or restates(other, one))
    assert relate(one, other, Bearing(0.99)) is not Relation.REPEATS


@pytest.mark.parametrize("pattern", NOT_PROVABLY_THE_SAME)
def test_whatever_the_rules_do_not_know_keeps_two_notes_apart(pattern):
    one, other = both(pattern)
    assert Relation.REPEATS not in (relate(one, other), relate(other, one))


@pytest.mark.parametrize("pattern", FILLERS)
def test_a_filler_does_not(pattern):
    one, other = both(pattern)
    assert relate(one, other) is relate(other, one) is Relation.REPEATS


@pytest.mark.parametrize(("kept", "again"), RESTATEMENTS)
def test_case_articles_contractions_and_punctuation_make_a_restatement(kept, again):
    assert restates(again, kept)


def test_markdown_emphasis_is_no_sign():
    assert relate("Sign **release** tags with your key", "Sign release tags with your key") is Relation.DUPLICATES


def test_lower_case_does_not_stand_in_for_a_unit():
    assert not repeats("The upload limit is 10 MB", "the upload limit is 10 mb")


def test_the_digest_is_the_one_that_the_first_release_stored():
    assert (
        restatement_digest("The ＡＰＩ doesn’t take `-R`, userId or plan A (10 Mb).")
        == "840b49c126524e5b66c7a2d4c1ec08e6"
    )


def test_any_inserted_character_or_word_keeps_two_notes_apart():
    chance = random.Random(0)
    blocks = [(0x23, 0x2C), (0x3C, 0x7F), (0xA1, 0x250), (0x370, 0xF00), (0x2030, 0x2C00), (0x3040, 0xA000)]
    alphabets = [[c for c in map(chr, range(*block)) if c.isprintable()] for block in [*blocks, (0x1F300, 0x1F650)]]
    texts = [text for pair in NEVER_THE_SAME for text in pair]
    for _ in range(3_000):
        text = chance.choice(texts)
        added = "".join(chance.choices(chance.choice(alphabets), k=chance.choice((1, 1, 4))))
        place = chance.randint(0, len(text))
        changed = text[:place] + chance.choice((added, f" {added} ")) + text[place:]
        if added.lower() != "a":  # an article
            assert not (repeats(changed, text) or repeats(text, changed)), changed
