import pytest

from beacon_index.model import SECOND, Event, Usage
from beacon_tui.analysis.failures.finding import find_failures
from beacon_tui.sessions.replay import Replay

EVENTS = [
    Event(id=name, timestamp=(1000 + at) * SECOND, **fields)
    for name, at, fields in [
        ("ask", 0, {"type": "user_message"}),
        ("bad", 2, {"type": "command", "command": "make", "outcome": "failed", "output": "no A_B"}),
        ("u1", 2, {"type": "token_usage"}),
        ("fix", 4, {"type": "command", "command": "A_B=1 make", "outcome": "ok"}),
        ("u2", 4, {"type": "token_usage"}),
        ("sub", 4, {"type": "token_usage", "agent": "a"}),
        ("again", 3604, {"type": "user_message"}),
        ("end", 3604, {"type": "agent_message"}),
    ]
]
USAGES = {
    "u1": Usage(input_tokens=100, output_tokens=10),
    "u2": Usage(input_tokens=20, cache_read_input_tokens=100, output_tokens=5),
    "sub": Usage(input_tokens=7),
}


class Clock:
    seconds = 0

    def __call__(self):
        return round(self.seconds * SECOND)


def replay_of(usages=USAGES, clock=None):
    lines = [event.line() for event in EVENTS]
    shown = [line for line in lines if line.type != "token_usage"]
    return Replay(lines, shown, {"bad"}, usages, clock or Clock())


def test_the_totals_are_those_so_far_in_either_direction():
    replay = replay_of()
    expected = {
        0: (0, 1, 0, 0, 0, None),
        1: (2 * SECOND, 1, 1, 110, 100, None),
        2: (4 * SECOND, 1, 1, 242, 120, None),
        4: (3604 * SECOND, 2, 1, 242, 120, None),
    }
    for position in (0, 1, 2, 4, 1, 0):
        replay.seek(position)
        assert replay.so_far() == expected[position]
    assert replay_of({}).so_far()[3:] == (None, None, None)


def test_jumps_and_scrubbing_stay_within_the_trace():
    replay = replay_of()
    assert not replay.jump(replay.turns, -1)
    assert replay.jump(replay.turns, 1) and replay.position == 3
    assert not replay.jump(replay.failures, 1)
    assert replay.jump(replay.failures, -1) and replay.position == 1
    for share, position in ((0.5, 2), (7, 4), (-1, 0)):
        replay.seek_share(share)
        assert replay.position == position
    for event_id, position in (("u2", 2), ("end", 4), ("gone", 0)):
        replay.seek_event(event_id)
        assert replay.position == position


def test_playing_keeps_the_rhythm_but_shortens_long_pauses():
    clock = Clock()
    replay = replay_of(clock=clock)
    replay.change_speed(-1)
    replay.play()
    for clock.seconds, wait, position in ((1.5, 0.5, 0), (4, 3, 2), (7, 0.25, 3), (8, None, 4)):
        assert (replay.advance(), replay.position) == (pytest.approx(wait), position)
    replay.change_speed(2)
    replay.play()
    assert (replay.advance(), replay.position) == (0.5, 0)
    replay.pause()
    clock.seconds += 2
    assert (replay.advance(), replay.position) == (None, 0)


def test_a_fix_is_not_known_until_it_is_reached():
    replay, (failure,) = replay_of(), find_failures("t", EVENTS)
    replay.seek_event("bad")
    assert (replay.known(failure).fix_event_id, replay.known(failure).verdict) == (
        None,
        "unresolved",
    )
    replay.seek_event("fix")
    assert replay.known(failure).fix_command == "A_B=1 make"
