"""The dashboard, as a user sees it."""

import json
from itertools import combinations

import pytest
import yaml
from selenium.webdriver.common.keys import Keys

from actors import ENDLESS_BACKOFF, idle, job, script
from harness import REPO, wait_until
from web_browser import Browser
from web_client import Web

SHOP = {
    "db": script("echo accepting connections; exec sleep infinity"),
    "cache": idle(),
    "migrate": job("true", "db"),
    "api": idle("migrate", "cache"),
    "worker": idle("migrate", "cache", replicas=2),
    "proxy": idle("api"),
    "mailer": idle(),
}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def page(browser, stack):
    yield browser
    browser.get("about:blank")
    assert browser.complaints() == []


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
    page.wait_text('#events [data-event="exited"] b', "cache")
    page.wait_text('#events [data-event="restarting"] b', "cache")

    page.point_at(page.item("tree", "db"))
    page.wait_text("#forecast", "6 other services: 5 dependents and 1 by a supervisor's strategy")
    lights = page.marks("graph", "light")
    assert (lights["db"], lights["cache"], lights["proxy"]) == ("origin", "collateral", "dependent")
    page.point_at(page.one("h1"))
    wait_until(lambda: not page.marks("graph", "light"), "the lights to go out")


def effects(page):
    """What the open question says of each service."""
    return dict(page.all("#confirm[open] .key", "[each.textContent, each.closest('ul').dataset.effect]"))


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
    said = effects(page)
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
    assert effects(page) == {"api": "stops"}
    stack.define({**services, "mailer": idle("db")})
    stack.run("reload")
    page.press(Keys.ENTER)
    page.wait_text("#confirm[open] #confirm-changed:not([hidden])", "Nothing was done")
    assert effects(page) == {"api": "stops", "mailer": "stops"}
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


def test_the_timeline_has_each_event_once_from_before_and_after_loading(page, stack):
    groups = {"pair": {"children": ["db"], "max_restarts": 1, "max_seconds": 3600}}
    stack.define({"db": idle()}, groups=groups, supervisor={"backoff": ENDLESS_BACKOFF})
    stack.up()
    stack.crash("db")
    page.open(Web(stack).url)
    assert page.all("#lanes b") == ["0", "1", "1"]
    stack.crash("db")
    wait_until(lambda: page.all("#lanes b") == ["1", "2", "2"], "an escalation")
    page.one("#all-events").click()
    kinds = [event["event"] for event in reversed(stack.events())]
    wait_until(lambda: page.all("#events li", "each.dataset.event") == kinds, "every event")


def test_the_timeline_tells_of_a_watched_file(page, stack):
    stack.touch("settings")
    show(page, stack, {"api": idle(watch="settings")})
    stack.write("changed", "settings")
    page.wait_text('#events [data-event="changed"]', "settings has changed")


def test_text_stays_text(page, stack):
    markup = "<img src=x onerror=alert(1)><b>&amp;</b></script>"
    service = script(["sh", "-c", 'echo "$0"; exec sleep infinity', markup], description=markup)
    show(page, stack, {"__proto__": service, "constructor": idle("__proto__")}, name=markup)
    with (stack.state_dir / "events.jsonl").open("a") as events:
        event = {"time": "2020-01-01T00:00:00.000Z", "event": "warning", "name": markup, "message": markup}
        print(json.dumps(event), file=events)
    page.open(page.current_url)
    page.item("graph", "__proto__").click()
    for place in "h1", "#log samp", "#facts", "#events b":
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

    links = page.execute_script(LINKS)
    assert len(links) <= 30 and not any(link["hidden"] for link in links)
    drawn = {(a, b) for link in links for a in link["needers"] for b in link["needed"]}
    written = {(a, b) for a, service in services.items() for b in service.get("depends_on", [])}
    assert drawn <= written and closure(drawn) == closure(written)
