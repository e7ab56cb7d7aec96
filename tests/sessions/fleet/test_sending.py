import datetime
import ipaddress
import json
import ssl
import sys
from base64 import b64encode

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests import records
from tests.servers.opensearch import serving
from tests.sessions.fleet.conftest import join, stumble

SEND = ("forward", "run", "--wait", "0")


def of(server, sort):
    return [document for document in server.documents.values() if document["sort"] == sort]


def test_a_result_replaces_its_call_and_a_forgotten_session_goes(cli, server, home, teammate):
    teammate("ben")
    theirs = dict(server.documents)
    call, result = records.claude_run(1, "make docs", "no rule", 2)
    join(cli, server, "--content")
    for record, outcome in ((call, "running"), (result, "failed")):
        records.append(records.claude_file(home), record)
        assert cli(*SEND).status == 0
        (event,) = [one for one in of(server, "event") if one["machine"] == "ana"]
        assert outcome in event["kind"]
    cli("traces", "forget", records.CLAUDE_TRACE)
    assert cli(*SEND).status == 0
    assert server.documents == theirs


def test_a_session_forgotten_between_two_forwarders_goes_too(cli, server, home):
    stumble(home)
    join(cli, server, "--content", "--run")
    cli("forward", "remove", "opensearch")
    cli("traces", "forget", records.CLAUDE_TRACE)
    assert "walrus" in json.dumps(server.documents)
    assert join(cli, server, "--run").status == 0
    assert server.documents == {}


def test_nothing_said_before_consent_is_sent_even_when_all_is_sent_again(cli, server, home):
    file = stumble(home)
    cli("forward", "add", "opensearch", "--url", server.url, "--content", "--yes")
    records.append(file, records.claude(50, "user", "Count the okapis"))
    assert cli(*SEND).status == 0
    sent = json.dumps(server.documents, sort_keys=True)
    assert "okapis" in sent and "walrus" not in sent and "quokka" not in sent
    assert [session["errors"] for session in of(server, "session")] == [[]]
    server.documents.clear()
    assert cli(*SEND, "--again").status == 0
    assert json.dumps(server.documents, sort_keys=True) == sent


def test_metadata_has_no_text_and_no_digest_of_an_error(server, teammate):
    teammate("ben")
    stored = json.dumps(server.documents)
    assert "quokka" not in stored and "walrus" not in stored
    assert [session["errors"] for session in of(server, "session")] == [[]]


def test_events_follow_their_session_into_another_project(cli, server, home):
    stumble(home)
    records.append(
        records.claude_file(home, "b"), records.claude(1, "user", "hi", cwd="/srv/b", sessionId="b")
    )
    join(cli, server, "--run")
    assert len({one["project"] for one in server.documents.values()}) == 2
    assert cli("projects", "merge", "/srv/b", records.CWD).status == 0
    assert cli(*SEND).status == 0
    assert len({one["project"] for one in server.documents.values()}) == 1


def test_a_busy_item_is_sent_again_and_a_refused_one_is_set_aside(cli, server, home):
    stumble(home)
    server.item_status = lambda document: 429 if "failed" in document.get("kind", ()) else 201
    join(cli, server, "--content")
    result = cli(*SEND)
    assert result.status == 1 and "429" in result.err
    server.documents.clear()
    server.item_status = lambda document: 400 if "walrus" in document.get("words", "") else 201
    assert cli(*SEND).status == 0
    assert [event["kind"][0] for event in of(server, "event")] == ["command", "command"]
    assert cli.json("forward", "list")["forwarders"][0]["refused"] == 1


def test_the_one_command_for_ci_can_be_run_again(cli, server, home):
    for count, session in enumerate("ab", start=1):
        stumble(home, session, at=count * 100)
        assert join(cli, server, "--run").status == 0
        assert len(of(server, "session")) == count
    assert "already" in join(cli, server, "--run", "--content").err


def test_an_index_that_is_not_ours_is_left_alone(cli, server, home):
    stumble(home)
    server.mapping = {}
    join(cli, server)
    assert "was not made by this version" in cli(*SEND).err
    assert not server.documents


@pytest.mark.parametrize("reply", [{"ok": True}, {"hits": 3}, ["a list"]])
def test_another_service_at_the_address_is_named_as_such(cli, server, home, reply):
    stumble(home)
    server.answer = lambda *_: (200, reply)
    join(cli, server)
    for result in (cli(*SEND), cli("traces", "list", "--fleet")):
        assert result.status == 1 and "does not answer as OpenSearch does" in result.err


@pytest.mark.parametrize("username", ["", "ana"])
def test_a_key_is_sent_and_never_kept_or_shown(cli, server, home, tmp_path, monkeypatch, username):
    stumble(home)
    pair = b64encode(b"ana:plum-tree").decode()
    server.authorization = f"Basic {pair}" if username else "Bearer plum-tree"
    join(cli, server, "--token-variable", "KEY", "--username", username)
    assert "KEY is not set" in cli(*SEND).err
    monkeypatch.setenv("KEY", "pear-tree")
    results = [cli(*SEND), cli("traces", "list", "--fleet")]
    assert all("(401); check KEY" in one.err and "pear" not in one.err for one in results)
    monkeypatch.setenv("KEY", "plum-tree")
    assert cli(*SEND).status == 0 and server.documents
    kept = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"-tree" not in kept and pair.encode() not in kept


def test_a_private_authority_is_trusted_only_when_it_is_named(cli, home, tmp_path):
    key, today = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=team")
    here = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    day = datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, today - day, today + day)
    certificate = builder.add_extension(here, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (authority := tmp_path / "ca.pem").write_bytes(certificate.public_bytes(pem))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    (tmp_path / "key.pem").write_bytes(private)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(authority, tmp_path / "key.pem")
    stumble(home)
    with serving(tls) as server:
        join(cli, server)
        assert "give --ca-file" in cli(*SEND).err and not server.requests
        cli("forward", "remove", "opensearch")
        assert join(cli, server, "--ca-file", authority, "--run").status == 0
        assert server.documents


def test_without_the_client_it_says_what_to_install(cli, server, home, monkeypatch):
    stumble(home)
    monkeypatch.setitem(sys.modules, "opensearchpy", None)
    for result in (join(cli, server), cli(*SEND), cli("traces", "list", "--fleet")):
        assert "pip install 'beacon-tui[opensearch]'" in result.err
