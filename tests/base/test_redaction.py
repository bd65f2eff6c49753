import ast
import base64
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgrecall.base.redaction import REDACTED, redact, redact_each

# Everything shaped like a secret is assembled here, so that scanners find none in this file.
NOISE = base64.b64encode(random.Random(7).randbytes(300), b"ab").decode()
WEAK = "hunter" + "2"
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
KEY_LINES = [NOISE[:64], "+/" + NOISE[64:126], NOISE[130:136] + "=="]


@pytest.mark.parametrize(
    "token",
    [
        "AKIA" + NOISE[:16].upper(),
        "ghp_" + NOISE[:36],
        "github_pat_" + NOISE[:82],
        "glpat-" + NOISE[:20],
        "sk-ant-" + "api03-" + NOISE[:90],
        "sk-" + NOISE[:48],
        "sk_live_" + NOISE[:24],
        "xoxb-" + "1234567890-" + NOISE[:24],
        "AIza" + NOISE[:35],
        "hf_" + NOISE[:34],
        f"SG.{NOISE[:22]}.{NOISE[:43]}",
        f"eyJ{NOISE[:20]}.eyJ{NOISE[:30]}.{NOISE[:43]}",
    ],
    ids=lambda token: token[:6],
)
@pytest.mark.parametrize("context", ["# 密钥 \U0001f511 @ here", 'call("first\\n@")'])
def test_provider_tokens_go_wherever_they_stand(token, context):
    assert redact(context.replace("@", token)) == context.replace("@", REDACTED)


ASSIGNMENTS = [
    'password = "§"',
    "SECRET_KEY = b'§'",
    'SECRET_KEY = (\n    "§"\n)',
    'SECRET_KEY = os.environ.get("SECRET_KEY", "§")',
    'api_key: str = "§"',
    'connect(user="ann", password="§")',
    'app.config["SECRET_KEY"] = "§"',
    '{"clientSecret": "§"}',
    r'"{\"password\": \"§\"}"',
    "const apiKey = process.env.API_KEY || '§';",
    'dbPassword := "§"',
    'const API_KEY: &str = "§";',
    "'password' => '§',",
    "define('DB_PASSWORD', '§');",
    '#define WIFI_PASSWORD "§"',
    "db:\n  password: §\n  port: 5432\n",
    "db:\r\n  password: §\r\n",
    "  - POSTGRES_PASSWORD=§\n",
    "- name: DB_PASSWORD\n  value: §\n",
    "export API_KEY=§  # mine",
    "export GITHUB_TOKEN=§",
    "PGPASSWORD=§ psql",
    "docker run -e 'DB_PASSWORD=§' db",
    "${DB_PASSWORD:-§}",
    "mysql --password=§ app",
    "[db]\npassword = §\n",
    "spring.datasource.password=§\n",
    "Server=db;Password=§;Pooling=true",
    "<password>§</password>",
    "postgres://ann:§@db:5432/app",
    "redis://:§@cache",
    "https://example.invalid/?api_key=§&page=2",
]


@pytest.mark.parametrize("template", ASSIGNMENTS)
@pytest.mark.parametrize("secret", [WEAK, NOISE[:32]], ids=["weak", "random"])
def test_a_literal_under_a_secret_name_goes(template, secret):
    assert redact(template.replace("§", secret)) == template.replace("§", REDACTED)


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("SECRET_KEY = '§'", "django-" + "insecure-$k%s(2#a=+!x@7^&*)_-q9" + NOISE[:12].lower()),
        ('token = "§"', NOISE[:32]),
        ('STRIPE_KEY_LIVE = "§"', NOISE[:32]),
        ("Authorization: Bearer §", NOISE[:32]),
        ("password: §", "sword" + "fish"),
        ("password: §", "p@ss!" + "w0rd"),
        ("API_KEY=§", NOISE[:20] + "+/=="),
        ('passphrase = "§"', "correct horse " + "battery staple"),
        ('password = "§"', 'a\\"b' + WEAK),
        ("amqp://ann:§@broker/", "p@ss" + WEAK),
        ('api_key = (\n  "§"\n  "§"\n)', NOISE[:32]),
    ],
    ids=range(11),
)
def test_secrets_of_awkward_shapes_go_whole(template, secret):
    assert redact(template.replace("§", secret)) == template.replace("§", REDACTED)


@pytest.mark.parametrize(
    "code",
    [
        'password = request.POST["password"]',
        "password = get_password()",
        "self.password = password",
        "password = raw",
        "connect(\n    password=stored\n)",
        "login({\n  password: typed\n})",
        "override(SECRET_KEY=generated, DEBUG=True)",
        'token = "identifier"',
        'EOF_TOKEN = "eof"',
        'key = "test_utf8_to_base64_v2"',
        "password: str",
        "password: SecretStr\n",
        "password: Optional[str] = None",
        "  apiKey: string;",
        'if password == "":\n    "doc"',
        'if not password:\n    "doc"',
        'PASSWORD_FIELD = "pw"',
        'RESET_PASSWORD = "reset-password"',
        '"password": "Enter your password."',
        "'password' => 'required|min:8'",
        'fields = ("password", "email")',
        'type = hidden ? "password" : "email"',
        'url = "?password=" + typed + "&next=/"',
        'api_key = f"{prefix}-{suffix}"',
        'API_KEY = "your-api-key"',
        'api_key = "<key>"',
        "API_KEY=\nOTHER=1",
        "API_KEY=$OTHER",
        "API_KEY=$(cat key)",
        "password: ${{ secrets.DB }}",
        "password: !vault |",
        "secret: true",
        "postgres://user:password@host/db",
        "postgres://{user}:{pw}@{host}",
        "http://localhost:8080/@scope/name",
        "class task-runner-with-a-very-long-name sk-learn-compatible-estimator",
        f'if text.startswith("{BEGIN}") and text.endswith("{END}"):\n    parse(text)',
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert redact(code) == code


@pytest.mark.parametrize(
    ("write", "parse"),
    [
        ("\n".join, str),
        (lambda lines: "\n".join(lines[:-2]), str),
        (lambda lines: "\n".join([lines[0], "Proc-Type: 4,ENCRYPTED", "", *lines[1:]]), str),
        (lambda lines: "".join(f"// {line}\n" for line in lines), str),
        (lambda lines: json.dumps({"pem": "\n".join(lines)}), json.loads),
        (lambda lines: json.dumps({"private_key": "\n".join(lines)}), json.loads),
        (lambda lines: "PEM = (\n" + "".join(f'    b"{line}\\n"\n' for line in lines) + ")", ast.parse),
        (lambda lines: "PEM = " + " + ".join(f'"{line}\\n"' for line in lines), ast.parse),
    ],
    ids=["plain", "cut short", "encrypted", "comment", "json", "service account", "adjacent strings", "sum"],
)
def test_a_private_key_goes_and_what_holds_it_still_parses(write, parse):
    text = write([BEGIN, *KEY_LINES, END])
    result = redact(text)
    assert not any(line in result for line in KEY_LINES)
    assert result.count("\n") == text.count("\n")
    parse(result)


FRAGMENTS = st.sampled_from([*ASSIGNMENTS, BEGIN, END, *KEY_LINES, *"\n\"'\\=: (§", "password", "\ud800"])


@given(st.lists(FRAGMENTS, max_size=12))
def test_lines_are_never_added_or_removed(fragments):
    text = "".join(fragments).replace("§", WEAK)
    assert redact(text).count("\n") == text.count("\n")


@pytest.mark.parametrize("template", ASSIGNMENTS)
def test_redacting_twice_changes_nothing_more(template):
    once = template.replace("§", REDACTED)
    assert redact(once) == once


@pytest.mark.parametrize(
    "unit", ["eyJ", "sk-", "key", "://a:", " a:b", "pin ", "AUTH ", "redis-cli ", "a", " ", BEGIN + "\n"]
)
def test_a_long_repetition_is_no_secret(unit):
    text = "password" + unit * (200_000 // len(unit))
    assert redact(text) == text


@pytest.mark.parametrize(
    "template",
    ["FROM x\nENV DB_PASSWORD §\n", "curl -u admin:§ host", "curl -s \\\n  --user 'admin:§' host", "curl -uadmin:§"],
)
@pytest.mark.parametrize("secret", [WEAK, "secret", NOISE[:32]], ids=["weak", "word", "random"])
def test_a_secret_marked_only_by_its_position_goes(template, secret):
    assert redact(template.replace("§", secret)) == template.replace("§", REDACTED)


@pytest.mark.parametrize(
    "code",
    ["ENV DB_PASSWORD $OTHER", "ENV PASSWORD_FILE pw.txt", "curl -u ann:$PASS host", "curl x\ndocker run -u 10:20 app"],
)
def test_harmless_arguments_stay(code):
    assert redact(code) == code


@pytest.mark.parametrize(
    "template",
    [
        'get(url, auth=("ann", "§"))',
        "s.auth = (user, '§')",
        'HTTPBasicAuth(\n  "ann",\n  "§",\n)',
        '"auth": ["a", "§"]',
    ],
)
def test_the_second_of_a_login_pair_goes(template):
    assert redact(template.replace("§", WEAK)) == template.replace("§", REDACTED)


@pytest.mark.parametrize("code", ["auth=(user, password)", 'auth=("user", "pass")', 'auth = ["basic", "jwt", "key"]'])
def test_a_login_pair_without_a_secret_stays(code):
    assert redact(code) == code


@given(st.lists(st.lists(FRAGMENTS, max_size=4).map("".join), max_size=5))
def test_redacting_texts_together_equals_redacting_each(texts):
    texts = [text.replace("§", WEAK) for text in texts]
    assert redact_each(texts) == list(map(redact, texts))
