"""`rules`, and what coppice says about collateral restarts."""

import json
import random

import pytest
from harness import REPO

# The tree lists db, cache and then api, so a crash of db restarts cache.
SHOP = {"db": {}, "cache": {}, "api": {"depends_on": ["db", "cache"]}}
NARROW = {"restart_scope": "dependents"}
EXPOSED = (
    "'cache' is protected, but a crash of 'db' restarts it: "
    "db crashes; cache is after db in domain:db, which is rest_for_one"
)


def define(stack, services, name="coppice.yaml", **top):
    plain = {"command": ["sleep", "infinity"], "ready": "started"}
    stack.write({**top, "services": {key: {**plain, **keys} for key, keys in services.items()}}, name)


def errors(stack, *args):
    done = stack.run("check", "--json", *args, code=None)
    found = [each for each in json.loads(done.out)["findings"] if each["severity"] == "error"]
    assert done.returncode == (2 if found else 0)
    return found


def breaches(stack, services, *rules, **top):
    define(stack, services, rules=rules, **top)
    return [each["message"] for each in errors(stack)]


def test_protect(stack):
    assert breaches(stack, SHOP, {"protect": "cache"}) == [EXPOSED]
    assert breaches(stack, SHOP, {"protect": ["db", "api"]}) == []
    assert breaches(stack, SHOP, {"protect": "*"}, supervisor=NARROW) == []


def test_protect_follows_the_chain_through_groups_and_shared_state(stack):
    services = {"statsd": {}, "agent": {"depends_on": "stats"}, "db": {"shares_state_with": "agent"}}
    groups = {"stats": {"children": "statsd"}}
    assert breaches(stack, services, {"protect": "db"}, groups=groups) == [
        "'db' is protected, but a crash of 'statsd' restarts it: statsd crashes; agent depends on stats; "
        "db shares state with agent. So does a crash of 1 other"
    ]


def test_protect_covers_members_instances_and_what_is_switched_off(stack):
    groups = {"stores": {"children": ["db", "cache"], "strategy": "rest_for_one"}}
    assert breaches(stack, SHOP, {"protect": "stores"}, groups=groups) == [
        EXPOSED.replace("domain:db", "stores")
    ]
    for keys in {"replicas": 2}, {"profiles": "debug"}:
        services = {**SHOP, "cache": keys, "api": {**SHOP["api"], "profiles": "debug"}}
        (message,) = breaches(stack, services, {"protect": "cache"})
        assert message.startswith("'cache' is protected, but a crash of 'db' restarts it: db crashes; cache")
    # A pool that gives up takes its dependents along, but they do depend on it.
    services = {"db": {"replicas": 2}, "api": {"depends_on": "db"}}
    strict = {"max_restarts": 0, "on_limit": "escalate"}
    assert breaches(stack, services, {"protect": "api"}, supervisor=strict) == []


def test_an_edge_that_does_not_restart_excuses_no_restart(stack):
    services = {**SHOP, "cache": {"depends_on": {"db": {"restart": False}}}}
    assert breaches(stack, services, {"protect": "cache"}) == [EXPOSED]
    assert breaches(stack, services, {"protect": "cache"}, supervisor=NARROW) == []
    assert stack.run("check").err == ""


def test_max_impact_counts_as_impact_does(stack):
    services = {"db": {}, "worker-a": {"depends_on": "db", "replicas": 2}}
    assert breaches(stack, services, {"max_impact": 3}, {"max_impact": 1, "of": "worker-*"}) == []
    assert breaches(stack, services, {"max_impact": 2}) == [
        "a crash of 'db' restarts 3 services, and 'max_impact' is 2: "
        "db crashes; worker-a@1 depends on db; worker-a@2 depends on db"
    ]


def test_forbid_covers_every_kind_of_direct_edge(stack):
    rule = {"forbid": {"from": "web-*", "to": "db"}}

    def edges(web, db=None, **top):
        services = {"db": db or {}, "api": {"depends_on": "db"}, "web-1": web}
        return [message.partition(": ")[2] for message in breaches(stack, services, rule, **top)]

    assert edges({"depends_on": "api"}) == []
    assert edges({"depends_on": {"db": {"restart": False}}}) == ["'web-1' depends_on 'db'"]
    assert edges({"after": "db"}) == ["'web-1' starts after 'db'"]
    assert edges({}, {"shares_state_with": "web-1"}) == ["'db' shares_state_with 'web-1'"]
    assert edges({}, {"after": "web-1"}) == []
    groups = {"front": {"children": "web-1", "depends_on": "stores"}, "stores": {"children": "db"}}
    assert edges({}, groups=groups) == [
        "'front' depends_on 'stores'; 'web-1' is in group 'front'; 'db' is in group 'stores'"
    ]


@pytest.mark.parametrize("seed", range(2))
def test_rules_agree_with_impact_on_random_graphs(stack, seed):
    choose, services = random.Random(seed), {}
    for number in range(9):
        edges = choose.sample(sorted(services), min(number, choose.randrange(3)))
        services[f"s{number}"] = {
            "depends_on": {name: {"restart": choose.random() > 0.2} for name in edges},
            **choose.choice([{}, {}, {}, {"replicas": 2}, {"ready": "exit"}, {"restart": "temporary"}]),
        }
    found = breaches(stack, services, {"protect": "*"}, {"max_impact": 2})
    impacts = {name: stack.json("impact", name) for name in services}
    exposed = {name.partition("@")[0] for impact in impacts.values() for name in impact["collateral"]}
    wide = {name for name, impact in impacts.items() if len(impact["restarts"]) > 2}
    assert wide and {message.split("'")[1] for message in found if "max_impact" in message} == wide
    assert {message.split("'")[1] for message in found if "protected" in message} == exposed


def test_a_mistake_in_a_rule_is_an_error(stack):
    nothing = "in this rule matches no service or group"
    assert breaches(stack, SHOP, {"protect": ["dbb", "db@1"]}, {"max_impact": 9, "of": "web-*"}) == [
        f"'dbb' {nothing}; did you mean 'db'?",
        f"'db@1' {nothing}; a rule names a service, not an instance",
        f"'web-*' {nothing}",
    ]
    mistakes = {
        "a rule must be a map such as 'protect: [db]', not text": "db",
        "a rule takes one of 'protect', 'max_impact' and 'forbid', with a value": {"protect": None},
        "put a '- ' before each": {"protect": "db", "max_impact": 1},
        "'of' is only for 'max_impact'": {"protect": "db", "of": "db"},
        "'of' is empty; name a service": {"max_impact": 1, "of": []},
        "'forbid' has no 'to'": {"forbid": {"from": "db"}},
        "'forbid' must be a map, not 'db'": {"forbid": "db"},
        "did you mean 'protect'?": {"protec": "db"},
        "write a list, as [a, b]": {"protect": "db, api"},
    }
    found = breaches(stack, SHOP, *mistakes.values())
    assert [message[-len(end) :] for message, end in zip(found, mistakes)] == list(mistakes)
    define(stack, SHOP, rules={"protect": "db"})
    assert "'rules' must be a list, with a '- ' before each rule" in stack.run("plan", code=2).err


def test_each_breach_is_at_its_rule_in_its_own_file(stack):
    define(stack, SHOP, "shop.yaml")
    stack.write("include: shop.yaml\nrules:\n  - protect: db\n  - protect: cache\n", "team.yaml")
    stack.write("include: team.yaml\nrules: [{max_impact: 2}]\n")
    stack.write("# Mine\n\nrules: [{forbid: {from: api, to: db}}]\n", "mine.yaml")

    def places(*args):
        return [(each["file"].rpartition("/")[2], each["line"]) for each in errors(stack, *args)]

    assert places() == [("coppice.yaml", 2), ("team.yaml", 4)]
    assert places("-f", "coppice.yaml", "-f", "mine.yaml") == [("mine.yaml", 3), ("team.yaml", 4)]
    assert "no effect" not in stack.run("check", code=2).err
    assert stack.json("config")["rules"] == [{"max_impact": 2}, {"protect": "db"}, {"protect": "cache"}]


def test_what_is_shown_is_bounded(stack):
    chain = {f"s{i}": {"depends_on": [f"s{i - 1}"] if i else []} for i in range(40)}
    found = breaches(stack, chain, {"max_impact": 1})
    assert len(found) == 11 and found[-1] == "this rule is broken in 29 more ways that are not shown"
    assert "s4 depends on s3; (30 more); s35 depends on s34" in found[0]
    (refusal,) = breaches(stack, {"a": {"replicas": 10001}}, {"protect": "a"})
    assert "cannot be checked: it takes at most 10,000 services" in refusal


def test_sentrys_graph(stack):
    graph = REPO / "test/graphs/sentry.yaml"
    stack.write({"rules": [{"protect": ["postgres", "redis"]}]}, "rules.yaml")
    stack.write({"supervisor": NARROW}, "narrow.yaml")
    assert errors(stack, "-f", graph, "-f", "rules.yaml")
    assert errors(stack, "-f", graph, "-f", "rules.yaml", "-f", "narrow.yaml") == []


def test_up_and_reload_warn_and_a_collateral_restart_explains_itself(stack):
    services = {**SHOP, "left": {}, "right": {}}
    groups = {"pair": {"children": ["left", "right"], "strategy": "one_for_all"}}
    define(stack, services, rules=[{"protect": "cache"}], groups=groups)
    up = stack.foreground()
    assert f"coppice.yaml:3:3: warning: {EXPOSED}" in up.err
    assert stack.run("reload").err == f"coppice: warning: coppice.yaml:3: {EXPOSED}\n"

    assert stack.crash("db") == {"db", "cache", "api"}
    assert stack.crash("left") == {"left", "right"}
    stack.wait_event("collateral", "right")
    cache, right = stack.events("collateral")
    assert (cache["name"], cache["sibling"], cache["supervisor"]) == ("cache", "db", "domain:db")
    assert cache["message"] == (
        "goes down too, only because it is after db in domain:db, which is rest_for_one; "
        "'supervisor: {restart_scope: dependents}' would spare it"
    )
    assert "'strategy: one_for_one' in pair (coppice.yaml:8) would spare it" in right["message"]
    up.wait_output(cache["message"])

    define(stack, services, rules=[{"protect": "cache"}], groups=groups, supervisor=NARROW)
    assert stack.run("reload").err == ""
    assert stack.crash("db") == {"db", "api"}
    assert len(stack.events("collateral")) == 2


def test_protect_counts_a_crash_that_ends_the_stack(stack):
    services = {"db": {}, "api": {"depends_on": "db"}}
    [message] = breaches(
        stack, services, {"protect": "db"}, supervisor={"on_limit": "escalate", "max_restarts": 0}
    )
    assert message.startswith("'db' is protected, but a crash of 'api' stops it: ")
