import json

import pytest

from beacon_tui.redaction import MASK, Redactor

# Key-shaped strings are put together here, so that no scanner finds one in the repository.
RANDOM = "q7Zt" + "4Lm9" + "Xw2B" + "c8Rk" + "5Vn3" + "Hy6D" + "p1Fs" + "0Gj7" + "Ua4E"
PREFIXES = "sk- sk-ant-api03- sk-proj- sk_live_ ghp_ github_pat_ glpat- xoxb- hf_ npm_ AIza ya29."
KEYS = [prefix + RANDOM for prefix in PREFIXES.split()] + [
    "AKIA" + RANDOM[:16].upper(),
    f"SG.{RANDOM}.{RANDOM}",
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
]
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
redactor = Redactor()


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:6])
def test_a_vendors_key_is_removed_wherever_it_stands(key):
    for around in ("{}", "密钥 {} ok", '["{}"]', "a\\n{}", "a\\t{}", "\x1b[32m{}\x1b[0m"):
        assert redactor.text(around.format(key)) == around.format(MASK)


@pytest.mark.parametrize("secret", [RANDOM, "hunter2x9Pq4z"], ids=["long", "short"])
@pytest.mark.parametrize(
    "around",
    [
        "export API_TOKEN=@@ && make",
        "PGPASSWORD='@@' psql",
        "DB_PASS=@@",
        "password: @@",
        'client_secret = "@@"',
        '{"apiKey": "@@", "user": "me"}',
        '{\\"access_token\\": \\"@@\\"}',
        'os.environ["SECRET_KEY"] = "@@"',
        "aws_secret_access_key = @@",
        "aws configure set aws_secret_access_key @@",
        "//registry.example/:_authToken=@@",
        "https://example.com/?access_token=@@&page=2",
        "postgres://app:@@@db.example/app",
        "Server=db;Password=@@;Database=app",
        "curl -H 'Authorization: Bearer @@' example.com",
        "curl -H 'X-Api-Key: @@' example.com",
        "Authorization: Basic @@",
        "curl -u me:@@ example.com",
        "mysql -u root -p@@ app",
        "sshpass -p @@ ssh host",
        "redis-cli -a @@ ping",
        "docker login -u me -p @@",
        "deploy --token @@ --force",
        "deploy --db-password=@@",
    ],
)
def test_a_labelled_secret_is_removed_and_the_rest_kept(around, secret):
    cleaned = redactor.text(around.replace("@@", secret, 1))
    assert cleaned == around.replace("@@", MASK, 1)
    assert redactor.text(cleaned) == cleaned


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (f"{BEGIN}\n{RANDOM}\n{RANDOM}\n{END}", RANDOM),
        (f"{BEGIN}\n{RANDOM}\n{RANDOM}", RANDOM),
        (f"Cookie: sid={RANDOM}; theme=dark", RANDOM),
        (f"git clone https://{RANDOM}@example.com/shop", RANDOM),
        (f"MAPS_KEY={RANDOM}", RANDOM),
        ("POSTGRES_PASSWORD: swordfish", "swordfish"),
        ('password = "correct horse battery"', "horse"),
        ("login with password: hunter2secret", "hunter2"),
        ("db:\r\n  password: swordfish\r\n  user: app", "swordfish"),
        ("  12→  admin_password: swordfish", "swordfish"),
    ],
    ids=range(10),
)
def test_other_secrets_are_removed(text, secret):
    assert secret not in redactor.text(text)


@pytest.mark.parametrize(
    "text",
    [
        "Client(token=token, password=password)",
        "password: string;",
        "DB_PASSWORD: string",
        "    password: bytearray\n    password: hashedvalue\npassword: incorrect",
        "  password: supplied\n  password: candidate,",
        "token = response.json()['token']",
        "self.api_key = settings.api_key",
        "if token == other_token:",
        "token := p.next()",
        "max_tokens=4096, input_tokens: 1234567",
        "export API_TOKEN=$API_TOKEN",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "export OPENAI_API_KEY=sk-... GROQ_API_KEY=gsk_xxxx",
        "API_KEY=<your key>",
        'accessToken = "urn:ietf:params:oauth:token-type:access_token"',
        "use --token to log in",
        "mysql -u root -p app",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "CACHE_KEY=3f786850e387550fdab836ed7e6dc881de23001b",
        "id 123e4567-e89b-12d3-a456-426614174000 toolu_01A09q90qw90lq917835lq9",
        "ssh://git@example.com:2222/shop.git",
        "task-management-and-scheduling-service",
        "SHOP_ENV=test python3 -m unittest",
        f'if line == "{BEGIN}":',
        "half a pair \ud83d",
    ],
    ids=ascii,
)
def test_ordinary_text_stays(text):
    assert redactor.text(text) == text


def test_json_is_redacted_by_key_and_at_any_depth():
    given = {"password": "abc", "n": 1, "headers": [{"Authorization": f"Bearer {RANDOM}"}]}
    assert redactor.value(given) == {"password": MASK, "n": 1, "headers": [{"Authorization": MASK}]}
    deep = json.loads("[" * 100 + f'"{KEYS[0]}"' + "]" * 100)
    assert RANDOM not in json.dumps(redactor.value(deep))


def test_a_users_own_pattern_is_removed_whole():
    assert Redactor([r"ACME-(\d+)"]).text("see ACME-123.") == f"see {MASK}."


@pytest.mark.parametrize("unit", ["token=", "a://b:", "curl ", f"{BEGIN}\n", "eyJ-", "password"])
def test_a_secret_after_a_wall_of_near_misses_is_still_found(unit):
    assert redactor.text(f"{unit * 20_000}\n. {KEYS[0]}").endswith(f". {MASK}")
