"""Incidents, deploys, limits, periodic work and the boot, as the dashboard shows them."""

from selenium.webdriver.common.keys import Keys

from actors import ENDLESS_BACKOFF, gate, idle, job, script
from harness import wait_until
from web_client import Web


def test_the_timeline_tells_the_supervisors_incidents_and_leads_to_their_logs(page, stack):
    db = script("test -e broken && exit 3; seq 700; exec sleep infinity", ready={"log": "^700$"})
    services = {"db": db, "api": idle("db"), "mail": idle(watch="settings")}
    stack.touch("settings")
    stack.define(services, supervisor={"backoff": ENDLESS_BACKOFF})
    stack.up()
    stack.crash("db")
    stack.wait_event("recovered", "db")
    stack.run("restart", "db")
    web = Web(stack)
    page.open(web.url)
    page.wait_text("#totals", "1 incident, 1 failure. 4 restarts since")
    page.one("#events summary").click()
    assert page.one("#events pre").text.endswith("699\n700")
    assert "It took down api." in page.one("#events details").text
    page.one("[data-log-of]").click()
    page.wait_text("#log-note", "As of")
    lines = page.all("#log :is(samp, em)")
    assert lines[0] == "201" and lines[499:502] == ["700", "the incident began here", "1"]
    assert lines[-2:] == ["500", "for later lines, run coppice logs"] and page.all("#log.has-earlier")
    in_sight = "(({x, y}) => document.elementFromPoint(x + 5, y + 5))(each.getBoundingClientRect()) === each"
    assert page.all("#log em", in_sight) == [True, False]
    page.one("#log-resume").click()
    wait_until(lambda: page.all("#log.live div:last-child samp") == ["700"], "the live log")

    # It goes on as a crash loop, while it is open in the page.
    stack.touch("broken")
    stack.kill("db")
    stack.wait_state("db", "backoff")
    (incident,) = stack.json("incidents")["incidents"]
    failures, restarts = incident["failures"], sum(row["restarts"] for row in stack.rows().values())
    page.wait_text("#totals", f"1 incident, {failures} failures. {restarts} restarts since")
    page.wait_text("#events [open]", f"{failures} failures, not over")
    page.wait_text("#events [open]", stack.events("backoff")[-1]["message"])
    assert page.all("#events [data-event]", "each.dataset.event") == ["booted"]

    stack.write("changed", "settings")
    page.wait_text('#events [data-event="changed"]', "settings has changed")
    page.one("#all-events").click()

    def has_each_event_once():
        kinds = [event["event"] for event in reversed(stack.events())]
        return page.all("#events [data-event]", "each.dataset.event") == kinds

    wait_until(has_each_event_once, "every event")
    last = (stack.state_dir / "events.jsonl").read_text().splitlines()[-1]
    with (stack.state_dir / "events.jsonl").open("a") as events:
        events.writelines(last.replace('"id":', f'"id":{n}000', 1) + "\n" for n in range(1, 5001))
    page.open(page.current_url)
    page.wait_text("#timeline-note", "For earlier events")
    page.wait_text("#events summary", f"{failures} failures")


def test_an_update_is_seen_as_it_rolls_and_is_rolled_back(page, stack):
    def release(command, monitor):
        update = {"order": "start_first", "monitor": monitor}
        api = script(
            f"{command}; echo up; exec sleep infinity", ready={"log": "up"}, update=update, replicas=2
        )
        client = {**idle(), "depends_on": {"db": {"restart": False}}}
        stack.define({"db": idle(), "api": api, "client": client})

    release("true", "1h")
    stack.up()
    page.open(Web(stack).url)
    assert page.all("#edge-kinds li") == ["restart: false"] and not page.one("#deploy").is_displayed()
    page.point_at(page.item("graph", "db"))
    page.wait_text("#forecast", "restarts nothing else; it affects 1, with no restart.")
    assert page.marks("graph", "light") == {"db": "origin", "client": "affected"}
    page.item("graph", "db").send_keys("r")
    page.wait_text("#confirm[open]", "Restart db?")
    assert page.effects() == {"client": "affects"}
    assert page.all("#facts div:has(button)") == ["needed without restart by client"]
    page.press(Keys.ESCAPE)
    page.item("graph", "api@1").send_keys("r")
    page.wait_text("#confirm[open]", "Restart api@1?")
    assert page.all("#confirm ol li") == ["start api@1", "monitor api@1 for 1h 0m", "stop api@1"]
    page.press(Keys.ESCAPE)

    old = stack.pid("api@1")
    release(gate("go"), "1h")
    reload = stack.spawn("reload")
    page.wait_text("#deploy", f"Deployingapi@1updating, beside pid {old}api@2waits for its turn")
    assert page.marks("graph", "state")["api@1"] == page.marks("tree", "state")["api"] == "updating"
    stack.touch("go")
    page.wait_text("#deploy", "monitored for another")
    stack.kill("api@1")
    reload.finish(1)
    page.wait_text("#deploy.back", "The reload has been rolled back: api@1")
    page.wait_text('#events [data-event="rolled_back"]', "rolled back")
    wait_until(lambda: "a reload was rolled back" in page.text("#events"), "the incident's outcome")
    assert page.all("#lanes .reverting")
    assert "last lines" not in page.text("#deploy")
    stack.touch("old")
    release(gate("old"), "0s")
    stack.run("reload")
    wait_until(lambda: not page.one("#deploy").is_displayed(), "the notice to go")

    stack.remove("old")
    release("mkdir once || exit 1", "0s")
    reload = stack.spawn("reload")
    page.wait_text("#deploy", "Rolling backapi@1")
    assert page.marks("graph", "state")["api@1"] == "reverting"
    stack.touch("old")
    reload.finish(1)


def test_limits_periodic_work_and_the_critical_path(page, stack):
    services = {
        "db": idle(limits={"memory": "64MiB", "cpu": 0.5}, ports={"sql": 5432}),
        "migrate": job("sleep 0.3", "db"),
        "api": idle("migrate"),
        "backup": script("test -e disk", schedule="@yearly"),
    }
    stack.define(services)
    stack.up()
    web = Web(stack, token="all", read_token="look")
    page.open(f"{web.url}#token=all")
    page.one("#show-boot").click()
    page.wait_text("#boot", "The last boot took")
    path = stack.json("timing")["critical_path"]
    assert page.all("#boot button") == path and page.marks("graph", "light") == dict.fromkeys(
        path, "critical"
    )

    page.item("tree", "db").click()
    page.wait_text("#facts", "iB of 64.0 MiB")
    page.wait_text("#facts", "% of 50%")
    assert ("not enforced" in page.text("#facts")) == (stack.row("db")["enforcement"]["cpu"] == "none")
    assert page.all("#facts meter", "each.max") == [0.5, 64 << 20] and page.all("#facts a") == ["sql 5432"]
    assert not page.one("#trigger").is_displayed()

    page.item("tree", "backup").click()
    page.wait_text("#facts", "last success never")
    assert "next run" in page.text("#facts")
    page.one("#trigger").click()
    page.wait_text("#outcome", "Ran backup, without success")
    stack.touch("disk")
    page.press("t")
    page.wait_text("#outcome", "Ran backup.")
    wait_until(lambda: "last success never" not in page.text("#facts"), "the success")
    page.get(f"{web.url}?service=backup#token=look")
    page.wait_text(".read-only #facts", "last success")
    assert not page.one("#trigger").is_displayed()
