import pytest
from hypothesis import Phase, given
from hypothesis import strategies as st

from tests.fuzz.targets import NAMES, targets
from tests.properties import examples

PIECES = [
    *(bytes([byte]) for byte in b"\0\r\n\t \"'`\\{}[]:,-*&!$#\xff"),
    *(
        piece.encode()
        for piece in ("null", "[]", "{}", "9" * 30, "²", "\u2028", "\\ud83d", "---\n")
    ),
]
SPLICES = st.tuples(
    st.integers(0, 1000), st.integers(0, 6), st.sampled_from(PIECES) | st.binary(max_size=4)
)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    with targets(tmp_path_factory.mktemp("fuzz")) as table:
        assert list(table) == NAMES
        yield table


@st.composite
def mutations(draw, seeds):
    data = draw(st.sampled_from(seeds))
    for at, length, piece in draw(st.lists(SPLICES, max_size=4)):
        at %= len(data) + 1
        data = data[:at] + piece + data[at + length :]
    return data


@pytest.mark.parametrize(
    ("name", "data"),
    [
        pytest.param("source-opencode", b"\xe4\xf7\xdad\xaa8\xe5\x01\x9f4", id="part-with-no-id"),
        pytest.param("source-gemini_cli", b"\xc0\xb8\xb2\x98e", id="command-changed-later"),
        pytest.param("source-gemini_cli", b"|\x8b3\xd3", id="update-of-an-unknown-type"),
        pytest.param("source-cline_tasks", b"\0\2\1\x1f\x8c\x1f", id="time-nested-too-deep"),
    ],
)
def test_what_deep_runs_found(table, name, data):
    table[name].check(data)


@pytest.mark.property
@pytest.mark.parametrize("name", NAMES)
def test_the_invariant_holds(table, name):
    check, seeds = table[name]
    # Every string of bytes is a way to spoil a record.
    inputs = st.binary(min_size=4, max_size=10) if name.startswith("source-") else mutations(seeds)

    @given(inputs)
    @examples(12, phases=[Phase.generate])
    def holds(data):
        check(data)

    holds()
