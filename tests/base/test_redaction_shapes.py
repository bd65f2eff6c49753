"""Secrets that only their surroundings mark, and their look-alikes. `§` stands for the secret."""

import random
import string

import pytest

from pgrecall.base.redaction import REDACTED, redact, redact_each
from tests.support.history import History, agent, user

_RANDOM = random.Random(11)
TOKENS = [
    "".join(_RANDOM.choices(alphabet + string.digits, k=24))
    for alphabet in (string.ascii_letters, string.ascii_lowercase, "abcdef")
    for _ in range(40)
]
MADE_UP = ["Madeup-" + "pw-42", "Tr0ub4" + "dor&3x", "S3cr3t" + "Pass!", "Winter" + "2031"]
WEAK = ["hunter" + "2", "sword" + "fish", "sun" + "shine", "8675" + "3091"]


def lines(text):
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]


ANY_PASSWORD = lines(r"""
    the admin password is §
    The password is §.
    Staging login is admin, password: §
    The password for the staging database is §, so keep it safe
    The root password was changed to §.
    password: §
    my passphrase is "§"
    the wifi password is `§` for now
    log in with password '§'
    CREATE USER app WITH PASSWORD '§';
    ALTER USER app IDENTIFIED BY '§';
    mysql -u root -p§
    mysqladmin -u root -p§ status
    mysql -u root -p'§' shop
    mysqldump -h db -uroot -p"§" shop > shop.sql
    docker exec db /usr/bin/mariadb -p§ -e 'select 1'
    run(["mysql", "-u", "root", "-p§"])
    sshpass -p § ssh -p 2222 ann@host
    sshpass -p'§' scp a b:
    docker login -u ci -p §
    docker login registry.example.org \⏎  -u ci \⏎  -p "§"
    {"command": "podman login -u ci -p \"§\" quay.example"}
    helm registry login example.org -u ci -p §
    mongosh -u ann -p § --port 27017
    redis-cli -h cache -p 6379 -a § ping
    AUTH §
    127.0.0.1:6379> auth ann §
    redis-cli -h cache AUTH § && echo done
    CONFIG SET requirepass §
    psk=§
    network={⏎  ssid="home"⏎  psk="§"⏎}
    the wifi PSK is §
    connect to app:§@db.internal:5432/shop
    DSN=root:§@db
    sqlcmd -S db -U sa -P §
    ldapsearch -x -D cn=admin -w §
    smbclient //host/share -U ann%§
    sqlplus scott/§@orcl
    echo § | docker login -u ci --password-stdin
    deploy --password §
    deploy --token § --verbose
    deploy --token=§
    deploy --db-password '§'
    Run `deploy --client-secret §`.
    deploy --api-key "§"
    ["deploy", "--token", "§"]
    htpasswd -b .htpasswd ann §
    sudo htpasswd -B -cb -C 10 /etc/nginx/users ann § && echo done
    htpasswd -nbB ann '§'
    rabbitmqctl add_user ann §
    echo "ann:§" | sudo chpasswd
    ConvertTo-SecureString "§" -AsPlainText
    openssl enc -aes-256-cbc -k § -in a
    kubectl create secret generic db --from-literal=password=§
    sql.Open("mysql", "ann:§@tcp(db:3306)/shop")
    https://example.org/cart;jsessionid=§?page=2
    keytool -list -storepass §
    openssl rsa -passin pass:§
    Authorization: Basic §
    authorization: basic §
    curl -H 'Authorization: Token §' host
    {"Authorization": "Bearer §"}
    headers["Proxy-Authorization"] = "Basic §"
    req.Header.Set("Authorization", "token §")
    Cookie: session=§
    curl -b "session=§" host
    cookie: theme=dark; sessionid=§; lang=en
    < Set-Cookie: sid=§; Path=/; Expires=Wed, 21 Oct 2031 07:28:00 GMT; HttpOnly
    curl --cookie "auth_token=§" host
    curl -H "X-Api-Key: §"
    curl -H 'PRIVATE-TOKEN: §' host
    X-Auth-Token: §
    {"x-functions-key": "§"}
    https://api.example.org/export?token=§
    https://example.org/a.zip?sv=2031&sig=§&page=2
    [file](https://example.org/a?X-Amz-Signature=§)
    <a href="/export?page=2&amp;auth=§">
    https://example.org/back#access_token=§
""")
SHAPED = lines(r"""
    send AUTH § first
    HELLO 3 AUTH default §
    "AUTH" "§"
    nmcli con modify home wifi-sec.psk §
    use ann:§@example.org for now
    use password § to get in
    set the password to § and restart
    Password: § (rotated monthly)
    **Password:** §
    - **password**: `§`
    user admin, pw §
    the password's §
    § is the admin password.
    Use `§` as the password for staging
    the password (staging) is §
    the password I use there is §
    password -> §
    the password is⏎§
    | password | § |
    host=db user=ann password=§ dbname=shop
    the API key is §
    the deploy key is §.
    our Stripe key: §
    The token for CI is §
    authenticate with token §
    the signing secret is now §
    the credentials are admin / §
    Staging login: admin/§
    DB_PASSWORD is §
    数据库密码是§，不要外传
    Das Passwort ist §
    Kennwort: §
    le mot de passe est §
    Type the password, §, at the prompt
    Use our API key, `§`.
    requirepass §
    npm publish --otp §
    npm config set //example.org/:_authToken §
    vault login §
    vault login -no-print §
    gh secret set DEPLOY --body §
    someclient -u ann -p §
    deploy --key §
    deploy --with-token §
    Authorization: §
    Authorization: SSWS §
    Authorization: Token token="§"
    Cookie: _app=§
    X-Session-Id: §
    Ocp-Apim-Subscription-Key: §
    https://maps.example.org/api?key=§
""")
TOKEN_ONLY = lines(r"""
    https://discord.com/api/webhooks/123456789012345678/§
    post to https://chat.example.org/hooks/§.
    https://hooks.example.org/workflows/T0123/§/
    "https://example.org/bot/v2/hook/§?wait=true"
    WEBHOOK_URL=https://example.org/in/§
    git clone https://§@example.org/shop.git
    https://example.org/back?code=§&state=1
    Authorization: Digest username="ann", realm="shop", response="§"
    Authorization: AWS4-HMAC-SHA256 SignedHeaders=host, Signature=§
    X-Hub-Signature-256: §
""")
INTACT = lines(r"""
    AUTH LOGIN⏎AUTH XOAUTH2⏎AUTH CRAM-MD5⏎AUTH failed⏎AUTH <password>⏎AUTH password
    NOAUTH Authentication required; the AUTH command takes a user since redis6
    key_mgmt=WPA-PSK WPA2-PSK, and the PSK is shared; psk=None
    LED_PIN = 13; the PIN is required; pin to 2024; the pin is 2024.1.2; mapping: 12345
    mailto:ann2@example.org user:ann@example.org npm:base64url@latest user:password@host
    python:3.12-slim@sha256:0a1b com.shop:core:1.2@jar at 12:30@home
    the password is required
    The password is wrong.
    The password is stored in the vault, and the token is short-lived.
    The password is case-sensitive.
    the password is 12 characters long
    the password is base64-encoded
    the password is in `.env`
    the password is `settings.DB_PASSWORD`
    If the password is garbage, refuse it.
    The password for staging is in 1Password.
    The password reset fails on Django4.2
    the key is simplicity
    The password is per-user.
    the password is incorrect!
    The token is OAuth2-based.
    The key is Ctrl+Shift+P
    | `OPENAI_API_KEY` | `gpt-4o-mini` |
    the cache key is Orders-2031x
    <a href="/" accesskey="U">up</a>
    the primary key is order_id2
    The key is 256-bit, and the token is 32-byte.
    The Jira key is SHOP-1234
    the API key is $STRIPE_KEY
    the token is valid for 3600s
    the secret is prod-db-2
    argon2id is the password hash
    password: see the runbook
    def login(user: str, password: Secret2) -> None:
    login(user, password=typed2)
    const password = input1 || other;
    print("Enter password " + name + " now")
    Type the password, then press Enter
    the password, sha256-hashed, goes in the table
    check(user, password, salt2x, rounds)
    key_utf16 = b"\xff\xfe\x8e\x02\xdd\x01\x9e\x02"
    key_wide = b"\xff\xfeL\x00o\x00n\x00g\x00e\x00r\x00 \x00t\x00e\x00x\x00t\x00"
    htpasswd -c .htpasswd ann
    htpasswd -b .htpasswd ann $PW
    htpasswd -b FILE USER PASSWORD
    run htpasswd -b with a file and a user
    vault login -method=oidc role=dev2team
    vault login fails on Mondays
    kerl build --otp 26
    npm publish --otp <code>
    blink --pin GPIO17
    ssh://git@example.org/shop.git
    docker run -p 8080:80 app
    docker run --name mysql -p3306:3306 mysql
    docker run --name mongo -u app -p 27017:27017 mongo
    docker exec mongo mkdir -p data
    docker login -u ci -p $CI_PASSWORD
    docker login -u ci -p "${PASSWORD}"
    docker login && ssh -p 2222 host
    mysql -u root -p shop
    mysql -u root -p -h db
    mysql -u root -p$PW
    mysql -P 3306 -p<password>
    psql -U ann -p 5432
    redis-cli -p 6379
    sshpass -e ssh -p 2222 host
    give mysql -p to be asked
    deploy --token $TOKEN
    deploy --token "$(cat token)"
    deploy --token TOKEN
    deploy --token <token>
    deploy --password --verbose
    deploy --password-file secrets2.txt
    deploy --no-password shop
    deploy --max-tokens 4096
    deploy --key server2.pem
    docker build --secret id=npm,src=.npmrc .
    The --password option asks twice.
    --token string   Bearer token for the server
    parser.add_argument("--token", "-t", help="yours")
    Authorization: Bearer $TOKEN
    Authorization: Bearer <token>
    Authorization: Bearer token
    {"Authorization": f"Bearer {token}"}
    {"Authorization": "Bearer " + token}
    { Authorization: authHeader, "X-Api-Key": apiKey }
    Authorization: only admins may delete
    Authorization: Basic auth is not supported
    Cookie: theme=dark; lang=en-GB
    Set-Cookie: session=; Max-Age=0
    Idempotency-Key: Order-2031-x7
    https://example.org/list?page=2&sort=name&key=price
    https://example.org/list?page_token=Abc123xyz
    https://example.org/export?token={token}&sig=$SIG
    https://discord.com/developers/docs/resources/webhook#execute-webhook
    https://docs.example.org/webhooks/validating-webhook-deliveries
    https://example.org/hooks/useSyncExternalStore
    https://example.org/api/webhooks/123456789012345678
    https://example.org/ann/webhook/commit/3f2a9c1d5e7b4a6c8d0e2f4a6b8c0d1e3f5a7b9c
    SECRET_KEY="dev"
    SECRET_KEY = 'development'
    SECRET_KEY=testing
    SECRET_KEY = "dev-secret-key-change-in-production"
    JWT_SECRET: not-so-secret
    password = "testpass"
    API_KEY = "insecure"
    "password": "Passwort"
    "password": "Contraseña"
    "password": "密码"
    "password": "mot de passe"
    "password": "Пароль"
    "password": "パスワード"
    "password": "비밀번호"
    "password": "كلمة المرور"
    "password": "पासवर्ड"
    "password": "Şifre"
    "confirm_password": "确认密码"
    'password' => 'Senha',
    password: Hasło
    "apiKey": "API-Schlüssel"
    existingSecret: postgres-credentials
    existingSecret: "pg16-main"
    imagePullSecret: regcred
    tlsSecret: shop-example-org
    passwordSecret: shop-db
    secret: postgres-credentials
    secretName: shop2-tls
    adminSecret: grafana-admin
    password: argon2id
    password: bcrypt
    password = "pbkdf2_sha256"
    password: scram-sha-256
    secret: HS256
""")


@pytest.mark.parametrize(
    ("templates", "secrets"),
    [(ANY_PASSWORD, WEAK), (ANY_PASSWORD + SHAPED, MADE_UP), (ANY_PASSWORD + SHAPED + TOKEN_ONLY, TOKENS)],
    ids=["weak", "made up", "random"],
)
def test_the_value_goes_and_nothing_else(templates, secrets):
    wrong = {}
    for template in templates:
        # In a URL, an ampersand starts the next parameter.
        for secret in (secret for secret in secrets if "&" not in secret or not set(template) & set("?#")):
            if (result := redact(template.replace("§", secret))) != template.replace("§", REDACTED):
                wrong[template] = secret, result
    assert wrong == {}


def test_look_alikes_stay_and_so_does_what_is_redacted_already():
    texts = INTACT + [template.replace("§", REDACTED) for template in ANY_PASSWORD + SHAPED + TOKEN_ONLY]
    assert [result for text in texts if (result := redact(text)) != text] == []


def test_a_weak_password_goes_though_it_is_a_word_or_resembles_a_label():
    values = ["dragon", "admin", "Passwort" + "123", "солнышко", "sandiego", "supersecret", "devil", "testarossa"]
    assert [value for value in values if value in redact(f'"password": "{value}"')] == []


def test_credentials_go_however_short_they_are():
    for header in (
        "Authorization: Basic YTpi",
        "authorization: basic dTpw",
        "AUTHORIZATION: Token a1",
        "X-Api-Key: k9Z",
    ):
        assert redact(header) == f"{header.rpartition(' ')[0]} {REDACTED}"


def test_a_one_time_code_goes_and_so_do_a_prefixed_token_and_a_key_of_raw_bytes():
    raw = "".join(f"\\x{byte:02x}" for byte in random.Random(5).randbytes(16))
    for template, secret in (
        ("npm publish --otp §", "493817"),
        ("deploy --mfa-code=§", "493817"),
        ("the PIN is §", "493817"),
        ("The pin for the test card is §.", "4938"),
        ('{"simPin": "§"}', "4938"),
        ("CARD_PIN=§", "4938"),
        ("Your verification code is: §", "493 817"),
        ('["sts", "--token-code", "§"]', "493817"),
        ("vault login §", f"hvs.{TOKENS[0]}"),
        ('aes_key = b"§"', raw),
    ):
        assert redact(template.replace("§", secret)) == template.replace("§", REDACTED)


def test_memories_and_transcripts_keep_all_but_the_value(cli, tmp_path):
    def filled(password, token):
        texts = [text.replace("§", password) for text in ANY_PASSWORD + SHAPED]
        return texts + [text.replace("§", token) for text in TOKEN_ONLY] + INTACT

    given, kept = filled(MADE_UP[0], TOKENS[0]), filled(REDACTED, REDACTED)
    me = cli.using(HOME=tmp_path, PGRECALL_REMOTE_TRANSCRIPTS=True)
    History(tmp_path).claude("s1", *(say(text) for text in given for say in (user, agent)))
    turns = me.json("sessions", "show", "s1", "--limit", 1000)["turns"]
    assert [turn["text"] for turn in turns[::2]] == [turn["text"] for turn in turns[1::2]] == kept
    for part in (slice(start, start + 40) for start in range(0, len(given), 40)):
        saved = me.json("memory", "save", "-", "--project", "notes", stdin="\n\n".join(given[part]))["id"]
        assert me.sql("SELECT content FROM pgrecall.memories WHERE id = %s", saved) == [("\n\n".join(kept[part]),)]


def test_neighbouring_texts_do_not_affect_each_other():
    texts = [text.replace("§", MADE_UP[0]) for text in ANY_PASSWORD + SHAPED + INTACT]
    random.Random(3).shuffle(texts)
    assert redact_each(texts) == list(map(redact, texts))
