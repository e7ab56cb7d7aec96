def test_every_lens_leads_to_events_and_tokens_equal_the_summary(cli, sample):
    trace = next(t for t in cli.json("traces", "list")["traces"] if t.get("token_usage"))
    shown = cli.json("traces", "show", trace["id"], "--limit", "1000")
    rows = [
        row
        for name in ("files", "tokens", "security", "approvals", "MCP")
        for section in cli.json("traces", "lens", name, trace["id"])["sections"]
        for row in section["rows"]
    ]
    assert rows
    assert {row["event_id"] for row in rows} <= {event["id"] for event in shown["events"]}
    totals = cli.json("traces", "lens", "tokens", trace["id"])["totals"]
    assert totals["output_tokens"] == trace["token_usage"]["output_tokens"]
    assert totals["cost_usd"] is None
    assert "cost not recorded" in cli("traces", "lens", "tokens", trace["id"]).out


def test_an_unknown_lens_or_trace_says_what_to_do(cli):
    result = cli("traces", "lens", "cost", "x")
    assert result.status == 1
    assert "files, tokens, security, approvals, mcp" in result.err
    assert "traces list" in cli("traces", "lens", "files", "x").err
