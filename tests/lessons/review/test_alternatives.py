from beacon_tui.analysis.drafts.alternatives import advised_example, alternatives

FAILED = ("make docs", "Error: no theme is configured\nfatal: the site was not built", 2)


def offered(entry, part):
    found = alternatives(entry.content, entry.item)
    return {one.label: one for one in found if one.part == part}


def test_another_fix_replaces_the_advice_and_is_not_stopped_by_the_guard(sessions):
    for _ in range(3):
        sessions.add(FAILED, ("THEME=dark make docs", "built", 0))
    (entry,) = sessions.add(FAILED, ("make docs --always-make", "built", 0)).inbox()
    assert "THEME=dark" in entry.content.body
    guarded = entry.content.model_copy(update={"guard": "make docs without THEME=\nmake -j"})
    label = (other := alternatives(guarded, entry.item)[0]).label
    assert (label, other.sessions) == ("make docs --always-make", 1)
    assert f"`{label}`" in other.content.body and "THEME" not in other.content.body
    assert other.content.guard == "make -j"
    assert advised_example(other.content, entry.item).fix_command == label
    back = [one.label for one in alternatives(other.content, entry.item) if one.part == "fix"]
    assert back == ["THEME=dark make docs"]


def test_another_error_line_takes_the_place_of_the_quoted_one(sessions):
    (entry,) = sessions.add(FAILED, ("THEME=dark make docs", "built", 0)).inbox()
    ((label, other),) = offered(entry, "error").items()
    assert label not in entry.content.body
    assert [line in other.content.body for line in FAILED[1].splitlines()].count(True) == 1
    assert label in other.content.body and other.content.title == entry.content.title


def test_the_scope_widens_and_narrows_even_with_no_evidence(sessions):
    (entry,) = sessions.add(FAILED, ("THEME=dark make docs", "built", 0)).inbox()
    scopes = offered(entry, "scope")
    assert scopes["all your projects"].content.personal
    narrowed = scopes["only this harness"].content
    assert narrowed.harness == "claude_code"
    assert [x.label for x in alternatives(narrowed, None)] == ["all your projects", "every harness"]
