"""`diff`: two files, compared without running either."""

import copy

import yaml
from harness import REPO

OLD = """
    services:
      db:     {command: [sleep, infinity]}
      statsd: {command: [sleep, infinity]}
      api:    {command: [sleep, infinity], depends_on: db, env: {TOKEN: old secret}}
      cron:   {command: [sleep, infinity], depends_on: api}
"""
NEW = """
    services:
      statsd: {command: [sleep, infinity]}
      db:     {command: [sleep, infinity], description: the orders}
      api:    {command: [sleep, infinity], depends_on: [db, statsd], env: {TOKEN: new secret}}
      web:    {command: [sleep, infinity], depends_on: {api: {restart: false}}, replicas: 2}
      debug:  {command: [sleep, infinity], profiles: debug}
"""
SAME = "No service differs, and each crash restarts what it did.\n"


def test_it_tells_what_reload_and_impact_do(stack):
    stack.write(OLD, "old.yaml")
    stack.write(NEW, "new.yaml")
    assert stack.run("diff", "old.yaml", "new.yaml").out.splitlines() == [
        "Services:",
        "  added   web",
        "  added   debug",
        "  removed cron",
        "  changed db: description",
        "  changed api: env, depends_on; variable TOKEN",
        "",
        "Edges:",
        "  added   api depends_on statsd",
        "  added   web depends_on api (restart: false)",
        "  removed cron depends_on api",
        "",
        "What a reload would do:",
        "  restart api: has changed",
        "  stop    cron: was removed",
        "  start   web@1: was added",
        "  start   web@2: was added",
        "",
        "What a crash would restart:",
        "  statsd: 1 -> 3; gains db (collateral), api",
        "  db: 3 -> 2; loses cron",
        "  api: 2 -> 1; loses cron",
    ]
    diff = stack.json("diff", "old.yaml", "new.yaml")
    assert (diff["added"], diff["removed"], diff["changed"]) == (["web", "debug"], ["cron"], ["db", "api"])
    assert diff["edges"]["added"][1] == {"from": "web", "to": "api", "kind": "depends_on", "restart": False}
    assert diff["impact"][0] == {
        "name": "statsd",
        "gained": ["db", "api"],
        "lost": [],
        "collateral": ["db"],
        "stopped": [],
    }
    assert "debug" in stack.json("diff", "old.yaml", "new.yaml", "--profile", "debug")["reload"]["starts"]
    assert not stack.state_dir.exists()

    stack.write(OLD)
    stack.up()
    stack.write(NEW)
    assert {**diff["reload"], "warnings": []} == stack.json("reload", "--dry-run")


def test_it_agrees_with_impact_on_sentrys_graph(stack):
    old = yaml.safe_load((REPO / "test/graphs/sentry.yaml").read_text())
    new = copy.deepcopy(old)
    new["services"]["pgbouncer"]["depends_on"] = ["snuba-replacer"]
    stack.write(old, "old.yaml")
    stack.write(new, "new.yaml")
    impacts = {each["name"]: each for each in stack.json("diff", "old.yaml", "new.yaml")["impact"]}
    assert impacts["postgres"]["lost"] and impacts["snuba-replacer"]["gained"]
    for name in "postgres", "smtp", "clickhouse", "kafka", "snuba-replacer":
        before, after = (
            set(stack.json("impact", name, "-f", file)["restarts"]) for file in ("old.yaml", "new.yaml")
        )
        impact = impacts.get(name, {"gained": [], "lost": []})
        assert (set(impact["gained"]), set(impact["lost"])) == (after - before, before - after)


def test_where_the_old_file_is_makes_no_difference(stack):
    root = "include: ../lib/coppice.yaml\nservices: {api: {command: x, env_file: api.env, ports: auto}}"
    for checkout in "old", "new":
        stack.write(root, f"{checkout}/app/coppice.yaml")
        stack.write("services: {db: {command: x, dir: data}}", f"{checkout}/lib/coppice.yaml")
    stack.write("A=1", "new/app/api.env")  # It is not under version control.
    files = "old/app/coppice.yaml", "new/app/coppice.yaml"
    assert stack.run("diff", *files).out == SAME
    assert stack.run(program=["bash", "-c", "coppice diff <(cat $0) $1", *files]).out == SAME

    stack.write("services: {db: {command: y, dir: data}}", "old/lib/coppice.yaml")
    stack.write(root.replace("{api:", "{first: {command: x, ports: auto}, api:"), files[1])
    diff = stack.json("diff", *files)
    assert (diff["added"], diff["changed"]) == (["first"], ["db"])


def test_names_stay_text_in_markdown(stack):
    services = {"__db__": {"command": "x"}, "www.example.com": {"command": "x", "depends_on": "__db__"}}
    stack.write({"services": services}, "old.yaml")
    services["__db__"]["env"] = {"`a``<b>@c\n# d": "secret"}
    stack.write({"services": services}, "new.yaml")
    assert stack.run("diff", "old.yaml", "new.yaml", "--format", "markdown").out.splitlines() == [
        "### Services",
        "",
        "- changed `__db__`: `env`; variable ``` `a``<b>@c^J# d ```",
        "",
        "### What a reload would do",
        "",
        "- restart `__db__`: has changed",
        "- restart `www.example.com`: `depends on __db__`",
    ]


def test_mistakes(stack):
    stack.write(OLD, "old.yaml")
    stack.write("services: {a: {command: x, depends_on: b}}", "bad.yaml")
    stack.write("services: {a: {command: x, replicas: 10001}}", "large.yaml")
    for words, message in {
        "bad.yaml old.yaml": "bad.yaml:1:40: error",
        "old.yaml bad.yaml": "bad.yaml:1:40: error",
        "gone.yaml old.yaml": "gone.yaml: error: cannot read",
        "old.yaml large.yaml": "at most 10,000 services",
        "old.yaml old.yaml --format html": "use text or markdown",
    }.items():
        assert message in stack.run("diff", *words.split(), code=2).err


def test_it_names_the_settings_that_change_and_what_a_crash_now_leaves_down(stack):
    services = {"db": {"command": "db"}, "api": {"command": "api", "depends_on": "db"}}
    guards = {"rules": [{"protect": "db"}], "on_event": [{"command": "page"}], "on_failure": "page"}
    stack.write({"services": services, **guards}, "old.yaml")
    assert stack.run("diff", "old.yaml", "old.yaml").out == SAME
    for key, value in (
        ("rules", [{"protect": "api"}]),
        ("on_event", []),
        ("on_failure", None),
        ("logs", "none"),
    ):
        stack.write({"services": services, **guards, key: value}, "new.yaml")
        assert stack.json("diff", "old.yaml", "new.yaml")["settings"] == [key]

    stack.write(
        {"services": services, **guards, "supervisor": {"on_limit": "escalate", "max_restarts": 0}},
        "new.yaml",
    )
    lines = stack.run("diff", "old.yaml", "new.yaml").out.splitlines()
    assert lines[:2] == ["Settings:", "  changed supervisor"]
    assert "  api: 1 -> 0; loses api; now leaves down api, db" in lines
