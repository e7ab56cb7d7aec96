import json
import re
from pathlib import Path

import pytest

from beacon_tui.redaction import MASK, Redactor
from beacon_tui.redaction.commands import OPTIONS
from beacon_tui.redaction.shapes import SHAPES
from beacon_tui.redaction.values import HARMLESS

# Key-shaped strings are put together here, so that no scanner finds one in the repository.
RANDOM = "q7Zt" + "4Lm9" + "Xw2B" + "c8Rk" + "5Vn3" + "Hy6D" + "p1Fs" + "0Gj7" + "Ua4E"
PREFIXES = "sk- sk-ant-api03- sk-proj- sk_live_ ghp_ github_pat_ glpat- xoxb- hf_ npm_ AIza ya29."
KEYS = [prefix + RANDOM for prefix in PREFIXES.split()] + [
    "AKIA" + RANDOM[:16].upper(),
    f"SG.{RANDOM}.{RANDOM}",
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
]
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
PASSWORD = "Zq1F8kd02mXa"
redactor = Redactor()


def cases(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()[1:]
    return [line.replace("⏎", "\n") for line in lines]


@pytest.mark.parametrize("around", cases("secrets.txt"), ids=ascii)
def test_a_secret_next_to_its_name_is_removed_in_any_syntax(around):
    for text in (around, f"é {around}\n".replace("\n", "\r\n")):
        for secret in (PASSWORD, RANDOM):
            assert redactor.text(text.replace("@@", secret, 1)) == text.replace("@@", MASK, 1)
    assert redactor.text(masked := around.replace("@@", MASK, 1)) == masked


@pytest.mark.parametrize("text", cases("harmless.txt"), ids=ascii)
def test_what_only_resembles_a_secret_stays(text):
    assert redactor.text(text) == text


@pytest.mark.parametrize(
    "secret",
    [
        *("Zq1F(8kd02mXa", "Zq(1F8kd)02mXa", "Zq1F&8kd02mXa", "Zq&kd02mXa", "Zq1F;8kd02mXa"),
        *("$Zq1F8kd02mXa", "$ecr3tPw", "Zq1F/8kd+02mXa==", "p@ss#w0rd!", "(Zq1F8kd02mXa"),
        *("Zq1F,8kd|02mXa", "base64:Zq1F8kd02mXa=", "pässw0rd12", "%Zq1F8kd02mXa", PASSWORD * 40),
    ],
    ids=lambda secret: ascii(secret[:20]),
)
def test_a_value_is_removed_whole_whatever_it_holds(secret):
    for around in (
        *("DB_PASSWORD={} make", "export API_KEY='{}'; make", "password: {}\nuser: a"),
        *('{{"secret": "{}"}}', "deploy --password {} now", "APP_KEY={}", "mysql -p'{}' shop"),
        *("postgres://app:{}@db/shop", "curl -u 'a:{}' shop", "<password>{}</password>"),
    ):
        assert redactor.text(around.format(secret)) == around.format(MASK)


def test_a_secret_is_found_at_any_place_in_a_long_text():
    for padding in range(8150, 8200):
        text = f"{' ' * padding}DB_PASSWORD={{0}}\nthe token for it is {{0}}"
        assert redactor.text(text.format(PASSWORD)) == text.format(MASK)


def test_a_token_with_its_number_is_removed_whole():
    assert redactor.text(f"Bearer 12|{PASSWORD} ok") == f"Bearer {MASK} ok"


@pytest.mark.parametrize(
    "around",
    [
        "<35>.env<><36>:<>DB_<01;31>PASSWORD<>=@@",
        "<01;31>API_KEY<>_2=@@",
        "<01;31>DB_PASSWORD=<>@@",
        '<34>"token"<>: <32>"@@"<>',
        "<01;31>postgres://<>app:@@@db",
    ],
)
def test_colours_do_not_hide_a_secret(around):
    coloured = re.sub(r"<([\d;]*)>", "\x1b[\\1m\x1b[K", around)
    for text in (coloured, json.dumps(coloured)):
        assert redactor.text(text.replace("@@", PASSWORD, 1)) == text.replace("@@", MASK, 1)


@pytest.mark.parametrize("rule", [*SHAPES, *OPTIONS], ids=lambda rule: rule[0])
def test_each_rule_masks_its_example_and_not_its_counterexample(rule):
    assert MASK in redactor.text(rule.example)
    assert redactor.text(rule.counterexample) == rule.counterexample


@pytest.mark.parametrize("rule", HARMLESS, ids=lambda rule: rule.name)
def test_each_kind_of_harmless_value_is_told_from_a_secret(rule):
    assert re.fullmatch(rule.pattern, rule.example)
    assert not re.fullmatch(rule.pattern, rule.counterexample)


def test_parsed_json_names_a_value_by_its_neighbour():
    def given(secret):
        pair = {"name": "DB_PASSWORD", "value": secret}
        return [pair, {"name": "DB_HOST", "value": "db1a2b3c"}, ["run", "--token", secret, "now"]]

    assert redactor.value(given(PASSWORD)) == given(MASK)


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
        ("password = correct-horse-battery", "horse"),
        ("DB_PASSWORD = swordfish", "swordfish"),
        ("deploy --token=swordfish", "swordfish"),
        ("redis_auth: hunter2", "hunter2"),
    ],
    ids=range(14),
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
