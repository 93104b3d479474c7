"""The dashboard, as a user sees it."""

import json
import os
from contextlib import ExitStack
from itertools import combinations

import pytest
import yaml
from selenium.webdriver.common.keys import Keys

from actors import gate, idle, job, script
from harness import REPO, port_answers, wait_until
from web_client import Web
from web_firefox import run_in_firefox

SHOP = {
    "db": script("echo accepting connections; exec sleep infinity"),
    "cache": idle(),
    "migrate": job("true", "db"),
    "api": idle("migrate", "cache"),
    "worker": idle("migrate", "cache", replicas=2),
    "proxy": idle("api"),
    "mailer": idle(),
}


def show(page, stack, services=SHOP, **top_level_keys):
    stack.define(services, **top_level_keys)
    stack.up()
    web = Web(stack)
    page.open(web.url)
    return web


def wait_mirrored(page, stack):
    __tracebackhide__ = True
    wait_until(lambda: page.marks("graph", "state") == stack.states(), "the graph to show the states")
    assert stack.states().items() <= page.marks("tree", "state").items()


def test_pointing_lights_up_what_a_crash_then_restarts(page, stack):
    web = show(page, stack)
    wait_mirrored(page, stack)
    assert web.token not in page.current_url
    page.point_at(page.item("graph", "cache"))
    page.wait_text("#forecast", "A crash of cache restarts 4 other services: 4 dependents")
    lights = page.marks("graph", "light")
    assert lights == page.marks("tree", "light")
    assert set(lights) == stack.crash("cache")
    page.wait_text("#events summary", "cache was killed by signal KILL · all back after")

    page.point_at(page.item("tree", "db"))
    page.wait_text("#forecast", "6 other services: 5 dependents and 1 by a supervisor's strategy")
    lights = page.marks("graph", "light")
    assert (lights["db"], lights["cache"], lights["proxy"]) == ("origin", "collateral", "dependent")
    page.point_at(page.one("h1"))
    wait_until(lambda: not page.marks("graph", "light"), "the lights to go out")


def requests(page, part):
    names = page.execute_script("return performance.getEntriesByType('resource').map(each => each.name)")
    return [name for name in names if part in name]


def test_forecasts_name_what_starts_and_what_stops_for_good(page, stack):
    show(page, stack, {"db": idle(), "once": idle("db", restart="temporary"), "proxy": idle("db")})
    page.execute_script(
        """for (const item of document.querySelectorAll('#tree .item'))
               item.dispatchEvent(new PointerEvent('pointerover', {bubbles: true}))"""
    )
    page.point_at(page.item("graph", "db"))
    page.wait_text("#forecast", "restarts 1 other service: 1 dependent; it stops 1 for good")
    assert page.marks("graph", "light") == {"db": "origin", "once": "stops", "proxy": "dependent"}
    assert len(requests(page, "/impact")) <= 2

    stack.run("stop", "db")
    page.item("graph", "proxy").send_keys("r")
    page.wait_text("#confirm[open]", "This also starts")
    said = page.effects()
    page.press(Keys.ENTER)
    page.wait_text("#outcome", "Restarted proxy.")
    assert said["db"] == "starts"
    assert {*said, "proxy"} == {name for name, state in stack.states().items() if state == "running"}


def test_a_confirmation_does_what_it_said_once(page, stack):
    services = {"db": idle(), "api": idle("db"), "mailer": idle()}
    show(page, stack, services)
    with stack.paused():
        page.item("graph", "db").send_keys("x", "r")
    page.wait_text("#confirm[open]", "Stop db?")
    assert page.effects() == {"api": "stops"}
    stack.define({**services, "mailer": idle("db")})
    stack.run("reload")
    page.press(Keys.ENTER)
    page.wait_text("#confirm[open] #confirm-changed:not([hidden])", "Nothing was done")
    assert page.effects() == {"api": "stops", "mailer": "stops"}
    assert set(stack.states().values()) == {"running"}
    page.press(Keys.ENTER)
    page.wait_text("#outcome", "Stopped db.")
    assert page.all("#outcome span") == ["Stopped db."]
    assert set(stack.states().values()) == {"stopped"}


def test_everything_can_be_done_by_keyboard(page, stack):
    show(page, stack)
    page.press("/", "pro", Keys.ENTER)
    assert page.focused() == page.text("#service-name") == "proxy"
    assert "mailer" not in page.marks("tree", "state")
    page.press(Keys.ESCAPE, Keys.UP)
    assert page.focused() == "api"
    page.wait_text("#forecast", "A crash of api")

    before = stack.pids()
    page.press("r")
    page.wait_text("#confirm[open] li", "proxy")
    page.press(Keys.ESCAPE)
    wait_until(lambda: page.focused() == "api", "the focus to return")
    page.press("x")
    page.wait_text("#confirm[open]", "This also stops 1 service")
    assert stack.pids() == before
    page.press(Keys.ENTER)
    page.wait_text("#outcome", "Stopped api.")
    assert stack.changed_since(before) == {"api", "proxy"}
    wait_mirrored(page, stack)
    page.press("s")
    page.wait_text('#confirm[open] [data-effect="starts"]', "proxy")
    page.press(Keys.ENTER)
    page.wait_text("#outcome", "Started api.")

    page.press(Keys.HOME, Keys.LEFT)
    assert page.focused() == "root" and not page.item("tree", "db").is_displayed()
    page.item("graph", "db").send_keys(Keys.RIGHT)
    assert page.focused() == "migrate"
    page.press(Keys.LEFT, Keys.ENTER)
    page.wait_text("#log:not(.merged)", "accepting connections")


def test_buttons_act_and_report_failure(page, stack):
    broken = job("exit 7", autostart=False, restart="temporary")
    show(page, stack, {"db": idle(), "api": idle("db"), "broken": broken})
    before = stack.pids()
    page.item("graph", "db").click()
    page.wait_text("#facts", "memory")
    assert f"pid {before['db']}" in page.text("#facts")
    page.one("[value=restart]").click()
    page.wait_text("#confirm[open]", "Restart db?")
    page.one("#confirm-yes").click()
    page.wait_text("#outcome", "Restarted db.")
    assert stack.changed_since(before) == {"db", "api"}
    page.item("tree", "broken").click()
    page.one("[value=start]").click()
    page.wait_text("#outcome", "Could not start broken: ")


def test_each_of_two_changes_has_its_outcome_told(page, stack):
    slow = job(f"{gate('go')}; exit 7", autostart=False, restart="temporary")
    show(page, stack, {"db": idle(), "slow": slow, "quick": idle(autostart=False)})
    page.item("graph", "slow").send_keys("s")
    page.wait_text("#outcome", "Starting slow")
    page.item("graph", "quick").send_keys("s")
    page.wait_text("#outcome", "Started quick.")
    stack.touch("go")
    page.wait_text("#outcome", "Could not start slow: ")
    assert "Started quick." in page.text("#outcome")


def test_nothing_that_is_stopped_empty_or_failing_looks_well(page, stack):
    services = {"pool": idle(replicas=2), "none": idle(replicas=1), "tick": script("exit 1", every="1h")}
    show(page, stack, services)
    stack.run("stop", "pool")
    stack.run("scale", "none", "0")
    expected = {"pool": "stopped", "none": "empty", "tick": "failing", "root": "degraded"}
    wait_until(lambda: expected.items() <= page.marks("tree", "state").items(), "the true states")
    assert page.all("#counts li") == ["2 stopped", "1 failing"]
    page.item("tree", "root").send_keys(Keys.LEFT)
    assert "1 failing" in page.item("tree", "root").text
    stack.run("stop", "root")
    wait_until(lambda: page.marks("tree", "state")["root"] == "stopped", "a stopped root")


def test_a_search_reaches_into_folds_and_the_choice_outlasts_a_reload(page, stack):
    show(page, stack)
    page.item("tree", "root").send_keys(Keys.LEFT)
    for name in "proxy", "worker@2":
        page.press("/", name, Keys.ENTER)
        assert page.focused() == page.text("#service-name") == name
    page.refresh()
    page.wait_text('#tree [aria-selected="true"]', "worker@2")


def test_the_read_token_gets_no_buttons(page, stack):
    stack.define({"db": idle()})
    stack.up()
    web = Web(stack, token="all", read_token="look")
    page.open(f"{web.url}#token=look")
    page.item("graph", "db").send_keys("x")
    page.wait_text("#forecast", "A crash of db")
    assert page.text("#service-name") == "db" and not requests(page, "action=stop")
    assert page.one("#read-only").is_displayed() and not page.one("#actions").is_displayed()


# The log


class Talker:
    """A service that prints the next numbers whenever it is told to."""

    def __init__(self, stack):
        self.stack, self.count = stack, 0
        os.mkfifo(stack.dir / "say")
        self.service = script("exec cat <>say")

    def say(self, lines):
        first, self.count = self.count + 1, self.count + lines
        (self.stack.dir / "say").write_text("".join(f"{n}\n" for n in range(first, self.count + 1)))
        self.stack.wait_log("talker", str(self.count))

    def wait_shown(self, page):
        """The numbers in the view, once it has the last. Each jump among them must have a mark."""
        wait_until(lambda: page.all("#log div:last-child samp") == [str(self.count)], "the last line")
        lines = page.all("#log :is(samp, em)", "each.localName === 'em' ? null : Number(each.textContent)")
        assert all(None in (a, b) or b == a + 1 for a, b in zip(lines, lines[1:]))
        return lines


def is_at_end(page):
    return page.all("#log", "each.scrollHeight - each.scrollTop - each.clientHeight < 2") == [True]


def test_the_log_keeps_its_lines_and_its_place(page, stack):
    talker = Talker(stack)
    show(page, stack, {"talker": talker.service})
    wait_until(lambda: page.all("#log.live"), "the stream")
    talker.say(801)
    assert talker.wait_shown(page) == list(range(1, 802))
    page.emulate(width=390)
    talker.say(1)
    talker.wait_shown(page)
    assert is_at_end(page) and not page.one("#log-resume").is_displayed()
    page.emulate()

    page.execute_script("document.getElementById('log').scrollTop = 100")
    page.wait_text("#log-resume:not([hidden])", "Paused")
    with page.other("tab"):
        talker.say(900)
    talker.wait_shown(page)
    stack.define({"talker": talker.service, "new": idle()})
    stack.run("reload")
    wait_mirrored(page, stack)
    talker.say(900)
    assert talker.wait_shown(page) == list(range(1, 2603))
    assert page.all("#log", "each.scrollTop") == [100]

    page.one("#log-resume").click()
    assert is_at_end(page) and page.all("#log.has-earlier")
    page.one("#log-search").send_keys("260")
    assert page.all("#log div:not([hidden]) samp") == ["1260", "2260", "2600", "2601", "2602"]
    assert page.text("#log-note") == "5 of 2,000 lines"


def test_the_log_marks_what_it_missed_while_the_server_was_away(page, stack):
    talker = Talker(stack)
    stack.define({"talker": talker.service})
    stack.up()
    address = "--listen", f"127.0.0.1:{stack.free_port()}"
    web = Web(stack, *address, token="t")
    page.open(f"{web.url}#token=t")
    talker.say(3)
    talker.wait_shown(page)
    web.stop()
    page.wait_text("#banner", "cannot be reached")
    talker.say(2500)
    Web(stack, *address, token="t")
    assert None in talker.wait_shown(page)


def test_history_and_logs_can_be_read_while_the_stack_is_down(page, stack):
    services = {name: script(f"echo I am {name}; exec sleep infinity") for name in ("db", "api")}
    show(page, stack, services)
    stack.crash("db")
    page.item("graph", "db").click()
    page.wait_text("#log", "I am db")
    stack.run("down")
    page.wait_text("#banner", "no stack is running")
    page.item("graph", "api").click()
    page.wait_text("#log", "I am api")
    assert "I am db" not in page.text("#log")

    page.get(Web(stack).url)
    page.wait_text("#events summary", "db was killed")
    page.wait_text("#log", "I am api")
    page.one("#events summary").click()
    page.one("[data-log-of]").click()
    page.wait_text("#log em", "the incident began here")
    assert page.all("#log samp") == ["I am db"] * 2
    assert page.one("#events").is_displayed() and "no stack is running" in page.one("#banner").text


# Screens and networks

LONG = "payments-reconciliation-worker-for-the-european-region"
EVERY_EDGE = {
    "db": idle(ports=[5432]),
    "cache": idle(),
    "api": idle("db", after="cache"),
    LONG: idle("db", after="cache"),
    "sidecar": idle(shares_state_with=LONG),
    "front": idle(),
    "proxy": idle("edge"),
    "mailer": idle(autostart=False),
}
EDGE_GROUP = {"edge": {"children": ["front"], "depends_on": ["api"]}}
CONTROLS = "header :is(button:not([hidden]), input[type=search], select, label), #log-search"
IS_CUT_OFF = """each.scrollWidth > each.clientWidth + 1 || each.getBoundingClientRect().left < 0
    || each.getBoundingClientRect().right > each.closest('section, body').getBoundingClientRect().right"""


def test_details_have_every_edge_both_ways_and_ports_as_links(page, stack):
    show(page, stack, EVERY_EDGE, groups=EDGE_GROUP)
    expected = {
        "cache": {f"before api, {LONG}"},
        LONG: {"depends on db", "after cache", "shares state with sidecar"},
        "front": {"depends on (through edge) api", "needed by (through edge) proxy"},
        "api": {"depends on db", "after cache", "needed by edge"},
    }
    for name, edges in expected.items():
        page.item("tree", name).click()
        assert set(page.all("#facts div:has(button)")) == edges
    page.item("facts", "db").send_keys(Keys.ENTER)
    assert page.all("#facts a", "each.href") == ["http://127.0.0.1:5432/"]


def test_all_can_be_read_and_reached_at_any_width(page, stack):
    show(page, stack, EVERY_EDGE, groups=EDGE_GROUP, name=LONG)
    stack.run("stop", LONG)
    for width in 360, 390, 1280:
        page.emulate(width, 800)
        page.press(Keys.ESCAPE)
        page.execute_script(
            "arguments[0].scrollIntoView({inline: 'start'}); scrollTo(0, 0)", page.item("graph", LONG)
        )
        page.tap(page.item("graph", LONG))
        page.wait_text("#service-state", "stopped, until started")
        page.wait_text("#forecast", f"A crash of {LONG}")
        assert page.all(
            "#forecast", "scrollY === 0 && each.getBoundingClientRect().bottom <= innerHeight"
        ) == [True]
        cut_off = page.all(
            f"h1, section h2, #forecast, .legend, #facts, {CONTROLS}", f"({IS_CUT_OFF}) && each.outerHTML"
        )
        assert not any(cut_off)
        assert page.all("html", "each.scrollWidth <= innerWidth") == [True]
        if width < 600:
            sizes = page.all(
                f"{CONTROLS}, .item",
                "Math.min(...(box => [box.width, box.height])(each.getBoundingClientRect()))",
            )
            assert min(sizes) >= 44


def test_three_windows_are_all_live(page, stack):
    talker = Talker(stack)
    web = show(page, stack, {"talker": talker.service, "db": idle()})
    with ExitStack() as windows:
        for _ in range(2):
            windows.enter_context(page.other("window"))
            page.open(web.url)
        page.item("graph", "db").send_keys("x")
        page.wait_text("#confirm[open]", "Stop db?")
        page.press(Keys.ENTER)
        page.wait_text("#outcome", "Stopped db.")
        page.press(Keys.ESCAPE)
        talker.say(1)
        for window in page.window_handles:
            page.switch_to.window(window)
            wait_mirrored(page, stack)
            talker.wait_shown(page)


NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {{
        listen 127.0.0.1:{front};
        location /stack/ {{ proxy_pass http://127.0.0.1:{back}/; proxy_set_header Host $http_host; }}
    }}
}}
"""


def test_behind_nginx_a_server_that_is_frozen_or_gone_is_never_shown_as_live(page, stack):
    def wait_stale(text):
        page.wait_text(".stale #banner", text)
        assert page.title.startswith("(?)") and not page.one("#counts").is_displayed()

    def wait_live():
        wait_until(lambda: page.all("body:not(.stale) #log.live"), "the page to be live")

    front, back = stack.free_port(), stack.free_port()
    stack.write(NGINX.format(front=front, back=back), "nginx.conf")
    stack.define({"db": idle(), "nginx": script("exec /usr/sbin/nginx -p . -e stderr -c nginx.conf")})
    stack.up()
    web = Web(stack, "--listen", back, token="t")
    wait_until(lambda: port_answers(front), "nginx")
    page.open(f"http://127.0.0.1:{front}/stack/#token=t")
    wait_live()
    with web.frozen():
        wait_stale("does not answer")
        stack.run("stop", "db")
    wait_live()
    wait_mirrored(page, stack)
    web.stop()
    wait_stale("HTTP 502")
    Web(stack, "--listen", back, token="t")
    wait_live()


def test_it_works_in_firefox(stack):
    stack.define(SHOP)
    stack.up()
    before = stack.pids()
    run_in_firefox(
        stack,
        Web(stack).url,
        "document.querySelector('#drawing .link').getTotalLength() > 0",
        "!document.querySelector('#graph [data-name=db][data-state=running]').click()",
        "document.querySelector('#log').innerText.includes('accepting connections')",
        "!document.querySelector('[value=restart]').click()",
        "!document.querySelector('#confirm[open] #confirm-yes').click()",
        "document.querySelector('#outcome').innerText.includes('Restarted db.')",
    )
    assert {"db", "api"} <= stack.changed_since(before)


def test_text_stays_text(page, stack):
    markup = "<img src=x onerror=alert(1)><b>&amp;</b></script>"
    service = script(["sh", "-c", 'echo "$0"; exec sleep infinity', markup], description=markup)
    show(page, stack, {"__proto__": service, "constructor": idle("__proto__")}, name=markup)
    stack.wait_log("__proto__", markup)
    stack.crash("__proto__")
    with (stack.state_dir / "events.jsonl").open("a") as events:
        event = {"time": "2020-01-01T00:00:00.000Z", "event": "warning", "name": markup, "message": markup}
        print(json.dumps(event), file=events)
    page.open(page.current_url)
    page.item("graph", "__proto__").click()
    for place in "h1", "#log samp", "#facts", "#events b", "#events pre":
        page.wait_text(place, markup)
    assert page.all("img", "each.alt") == ["coppice"]


def test_it_follows_a_reload_and_outlives_the_supervisor(page, stack):
    show(page, stack)
    stack.define({**SHOP, "search": idle("db")})
    stack.run("reload")
    wait_mirrored(page, stack)

    stack.run("down")
    page.wait_text("#banner", "no stack is running")
    page.wait_text("#events", stack.events("shutdown")[0]["message"])
    stack.define({"fresh": script("echo again; exec sleep infinity")})
    stack.up()
    wait_mirrored(page, stack)
    page.wait_text("#log", "again")
    assert not page.one("#banner").is_displayed()


def test_it_asks_for_a_token_when_it_has_none_or_a_wrong_one(page, stack):
    stack.define({"db": idle()})
    stack.up()
    address = "--listen", f"127.0.0.1:{stack.free_port()}"
    web = Web(stack, *address, token="s3cret")
    page.get(web.url)
    page.wait_text("#sign-in[open]", "COPPICE_WEB_TOKEN")
    page.one("#token").send_keys("guess", Keys.ENTER)
    page.wait_text("#sign-in[open]", "not the right one")
    page.one("#token").send_keys("s3cret", Keys.ENTER)
    wait_mirrored(page, stack)

    web.stop()
    page.wait_text("#banner", "cannot be reached")
    web = Web(stack, *address)
    page.wait_text("#sign-in[open]", "not the right one")
    page.get(web.url)
    wait_until(lambda: not page.all("dialog[open], #banner:not([hidden])"), "the new token to be taken")


def test_the_theme_follows_the_system_until_one_is_chosen(page, stack):
    def is_dark():
        return page.all("body", "getComputedStyle(each).backgroundColor.match(/\\d+/)[0] < 128")[0]

    show(page, stack, {"db": idle()})
    assert not is_dark()
    page.emulate(theme="dark")
    wait_until(is_dark, "the dark theme")
    page.emulate(theme="light")
    wait_until(lambda: not is_dark(), "the light theme")
    page.one("#theme").click()
    page.open(page.current_url)
    assert is_dark()


# For each link, whether any point of it is inside a box, and the services in the boxes at its ends.
LINKS = """
    const boxes = [...document.querySelectorAll('.box')].map(box => [box.getBoundingClientRect(), box]);
    const namesAt = (path, length, margin) => {
        const {x, y} = path.getPointAtLength(length).matrixTransform(path.getScreenCTM());
        const [, box] = boxes.find(([at]) => x > at.left - margin && x < at.right + margin
                                             && y > at.top && y < at.bottom) ?? [];
        return [...box?.querySelectorAll('[data-name]') ?? []].map(item => item.dataset.name);
    };
    return [...document.querySelectorAll('#drawing path.link')].map(path => {
        const length = path.getTotalLength();
        const hidden = Array.from({length: 50}, (_, i) => namesAt(path, length * i / 50, -2)).flat();
        return {hidden, needed: namesAt(path, 0, 2), needers: namesAt(path, length, 2)};
    });
"""


def closure(edges):
    edges = set(edges)
    while more := {(a, d) for a, b in edges for c, d in edges if b == c} - edges:
        edges |= more
    return edges


@pytest.mark.parametrize("name", ["sentry", "opentelemetry-demo"])
def test_a_real_graph_is_drawn_truly_and_readably_on_one_screen(page, stack, name):
    services = yaml.safe_load((REPO / f"test/graphs/{name}.yaml").read_text())["services"]
    show(page, stack, services)
    places = dict(page.all("#graph .item", "[each.dataset.name, each.getBoundingClientRect().toJSON()]"))
    assert set(places) == set(services)
    overflows = "each.scrollWidth > each.clientWidth || each.scrollHeight > each.clientHeight"
    assert page.all("#graph", overflows) == [False]
    (frame,) = page.all("#graph", "each.getBoundingClientRect().toJSON()")
    for place in places.values():
        assert frame["left"] <= place["left"] and place["right"] <= frame["right"]
        assert frame["top"] <= place["top"] and place["bottom"] <= frame["bottom"]
        assert place["height"] >= 15
    for a, b in combinations(places.values(), 2):
        width = min(a["right"], b["right"]) - max(a["left"], b["left"])
        height = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
        assert min(width, height) < 0.5

    page.emulate(1280, 800)
    page.one("#zoom-fit").click()
    assert page.all("#graph", overflows) == [False]

    links = page.execute_script(LINKS)
    assert len(links) <= 30 and not any(link["hidden"] for link in links)
    drawn = {(a, b) for link in links for a in link["needers"] for b in link["needed"]}
    written = {(a, b) for a, service in services.items() for b in service.get("depends_on", [])}
    assert drawn <= written and closure(drawn) == closure(written)
