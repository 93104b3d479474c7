"""`timing`, and the narrower views of `status`."""

from actors import gate, idle, job


def test_timing_follows_the_waits_that_ended_last(stack):
    services = {"quick": job("true"), "slow": job(gate("go")), "db": idle(), "api": idle("quick", "data")}
    stack.define(services, groups={"data": {"children": ["slow", "db"]}})
    stack.run("timing", code=4)
    up = stack.spawn("up", "-d")
    stack.wait_state("quick", "done")
    stack.touch("go")
    up.finish()
    timing = stack.json("timing")
    rows = {row["name"]: row for row in timing["services"]}
    assert timing["critical_path"] == ["slow", "db", "api"]
    assert (
        0
        <= rows["slow"]["started_ms"]
        < rows["slow"]["ready_ms"]
        <= rows["api"]["started_ms"]
        <= timing["total_ms"]
    )

    stack.run("restart", "db")
    stack.run("down")
    assert stack.json("timing") == timing
    assert "critical path: slow -> db -> api\n" in stack.run("timing").out


def test_timing_is_of_the_last_boot_even_if_it_failed(stack):
    stack.define({"old": job("true")})
    stack.run("up")
    assert stack.json("timing")["critical_path"] == ["old"]
    stack.define({"db": idle(), "bad": job("false", "db")})
    stack.run("up", code=1)
    timing = stack.json("timing")
    assert [(row["name"], row["ready_ms"] is None) for row in timing["services"]] == [
        ("db", False),
        ("bad", True),
    ]
    assert timing["critical_path"] == ["db", "bad"]
    stack.run("run", "bad", "--", "true")
    assert stack.json("timing") == timing


def test_status_takes_names_and_shows_usage(stack):
    stack.define({"db": idle(), "worker": {**idle("db"), "replicas": 2}, "once": job("true")})
    stack.up()
    assert [row["name"] for row in stack.json("status", "worker")["services"]] == ["worker@1", "worker@2"]
    tree = stack.run("status", "worker@2", "once").out
    assert "worker@2" in tree and "once" in tree and "worker@1" not in tree
    rows = {row["name"]: row for row in stack.json("status", "--flat")["services"]}
    assert (
        rows["db"]["memory_bytes"] > 0
        and rows["db"]["cpu_percent"] >= 0
        and "memory_bytes" not in rows["once"]
    )
    heading, row = stack.run("status", "--flat", "db").out.splitlines()[2:]
    assert heading.split()[5:7] == ["CPU", "MEMORY"]
    assert row.split()[:2] == ["db", "running"] and row.split()[6].endswith("MiB")
