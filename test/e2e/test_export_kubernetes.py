"""`export kubernetes`. `./dev kube` gives the same manifests to a real cluster."""

import re
import shutil

import pytest
import yaml
from harness import REPO, needs_root, wait_until
from pods import Manifests, Pod

RUN = {"command": ["sleep", "infinity"]}
NO_RESTART = {"restart": False}
EXPORT = "export", "kubernetes", "--image", "example/stack:1"


def export(stack, *args, **options):
    return Manifests(stack.run(*EXPORT, *args, **options).out)


def write(stack, services, **top):
    stack.write({"name": "s", **top, "services": {name: {**RUN, **keys} for name, keys in services.items()}})


def warnings(result):
    return re.findall("warning: (.*)", result.err)


@pytest.mark.parametrize(
    "path",
    [
        REPO / "test/graphs/sentry.yaml",
        REPO / "examples/shop/coppice.yaml",
        REPO / "examples/stores/coppice.yaml",
    ],
    ids=["sentry", "shop", "stores"],
)
def test_each_pod_supervises_as_its_domain_did(stack, path):
    manifests = export(stack, "-f", path)
    domains = []
    for name in manifests.of_kind("Deployment"):
        stack.write(manifests.part(name).encode())
        domains += stack.json("plan")["tree"]["children"]
    assert domains == stack.json("plan", "-f", path)["tree"]["children"]


def test_names_become_legal_and_values_stay_text(stack):
    shutil.copytree(REPO / "test/kube/awkward", stack.dir, dirs_exist_ok=True)
    manifests = export(stack, env={"AWKWARD_TOKEN": "x"})
    names = [(item["kind"], item["metadata"]["name"]) for item in manifests.objects]
    assert len(set(names)) == len(names) == 24
    assert all(re.fullmatch("[a-z]([-a-z0-9]{0,61}[a-z0-9])?", name) for _, name in names)
    assert "my-db:" in manifests.part("x-9-lives-v2-my-db")

    original = yaml.load(stack.read("coppice.yaml"), yaml.BaseLoader)
    parts = [yaml.load(manifests.part(name), yaml.BaseLoader) for name in manifests.of_kind("Deployment")]
    assert all(part["defaults"] == original["defaults"] for part in parts)
    ((name, service),) = parts[-1]["services"].items()
    assert service == {"command": original["services"][name]["command"], "ports": "80"}


def test_services_replicas_and_namespace(stack):
    pool = {"ports": "900${COPPICE_REPLICA}", "replicas": 2, "depends_on": "db"}
    write(stack, {"db": {"ports": [5432]}, "pool": pool, "web": {}})
    manifests = export(stack, "--replicas", "pool=3", "--namespace", "prod")
    assert {item["metadata"]["namespace"] for item in manifests.objects} == {"prod"}
    assert {
        name: (item["spec"]["replicas"], item["spec"]["strategy"]["type"])
        for name, item in manifests.of_kind("Deployment").items()
    } == {"s-db": (3, "RollingUpdate"), "s-web": (1, "Recreate")}
    assert {
        name: [port["port"] for port in item["spec"]["ports"]]
        for name, item in manifests.of_kind("Service").items()
    } == {"s-db": [5432], "s-pool": [9001, 9002]}


def test_the_grace_period_covers_the_longest_ordered_stop(stack):
    services = {
        "db": {"shutdown": "20s"},
        "api": {"shutdown": "2500ms", "depends_on": "db"},
        "worker": {"shutdown": "10s", "depends_on": "db", "after": "api"},
        "quick": {"shutdown": "brutal_kill", "depends_on": "worker"},
        "apart": {"shutdown": "infinity", "after": "db"},
    }
    write(stack, services)
    manifests = export(stack)
    assert manifests.pod("s-db")["terminationGracePeriodSeconds"] == 20 + 3 + 10 + 5
    assert manifests.pod("s-apart")["terminationGracePeriodSeconds"] == 86400


def test_only_a_changed_part_rolls_out(stack):
    def templates(command):
        write(stack, {"a": {}, "b": {"command": command}})
        return [item["spec"]["template"] for item in export(stack).of_kind("Deployment").values()]

    assert [old == new for old, new in zip(templates("old"), templates("new"))] == [True, False]


def test_outside_values_are_never_written(stack):
    env = {
        "TOKEN": "hidden-1",
        "IN_SHELL": "hidden-2",
        "LEVEL": "hidden-3",
        "NAME": "hidden-4",
        "PORT": "4711",
    }
    stack.write("DOTENV=hidden-5\n", ".env")
    stack.write("FILED=hidden-6\n", "conf/it's.env")
    api = {
        "command": "serve $IN_SHELL $local $HOME",
        "env": {"A": "${TOKEN} ${DOTENV} ${FILED} ${LEVEL:-1} ${UNSET:-2} $${LITERAL}", "P": "${PORT}"},
        "env_file": "conf/it's.env",
        "description": "${A} ${COPPICE_SERVICE}",
        "ports": "${P}",
    }
    write(stack, {"api": api, "other": {}}, name="${NAME}")
    result = stack.run(*EXPORT, env=env)
    assert not re.search("hidden|4711", result.output)
    assert "'api' gets no Service: its ports come from the environment" in result.err

    manifests = Manifests(result.out)
    references = [
        item.get("valueFrom", {}).get("secretKeyRef") for item in manifests.env("stack-api").values()
    ]
    assert {ref["key"]: ref.get("optional", False) for ref in references if ref} == {
        **dict.fromkeys(["NAME", "TOKEN", "PORT"], False),
        **dict.fromkeys(["IN_SHELL", "DOTENV", "FILED", "LEVEL", "UNSET"], True),
    }
    assert list(manifests.env("stack-other")) == ["COPPICE_STATE_DIR", "NAME"]
    files = {".env": "DOTENV=hidden-5\n", "conf-it-s-env.1": "FILED=hidden-6\n"}
    assert manifests.make_secret(stack, env) == {**env, **files}


def test_what_cannot_carry_over_is_a_warning(stack):
    services = {
        "init": {"ready": "exit", "creates": "data"},
        "app": {"watch": "src", "restart": "intrinsic"},
    }
    write(stack, services, defaults={"shutdown": "1s"})
    result = stack.run(*EXPORT)
    assert re.findall("warning: (.{20})", result.err) == [
        "'init' keeps state o",
        "'watch' is left out:",
        "'app' is intrinsic, ",
    ]
    assert "watch" not in result.out
    stack.write(Manifests(result.out).part("s-init"))
    assert stack.json("plan")["order"] == ["init", "keep-pod"]


def test_an_edge_without_restart_is_a_wait_between_pods(stack):
    services = {
        "db": {"ports": 5432},
        "migrate": {"ready": "exit", "autostart": False},
        "cache": {},
        "proxy": {"depends_on": "cache"},
        "api": {"depends_on": {"db": NO_RESTART, "migrate": NO_RESTART, "cache": NO_RESTART, "proxy": {}}},
    }
    write(stack, services)
    manifests = export(stack)
    waits = [container["name"] for container in manifests.pod("s-cache")["initContainers"]]
    assert waits == ["wait-for-s-db", "wait-for-s-migrate-ready"]
    assert manifests.env("s-cache")["COPPICE_HOST_DB"]["value"] == "s-db"
    assert manifests.services("s-cache")["api"]["depends_on"] == {"cache": NO_RESTART, "proxy": {}}
    assert manifests.services("s-migrate")["migrate"]["autostart"] is True


def test_profiles_choose_the_pods_and_what_runs_in_them(stack):
    services = {
        "db": {"profiles": "storage"},
        "api": {"depends_on": {"db": NO_RESTART}, "after": "tracer"},
        "console": {"profiles": "debug", "depends_on": "api"},
        "tracer": {"profiles": "debug"},
    }
    write(stack, services)
    result = stack.run(*EXPORT)
    assert "'tracer' gets no pod without --profile" in result.err
    plain, debug = Manifests(result.out), export(stack, "--profile", "debug")
    assert list(plain.of_kind("Deployment")) == ["s-db", "s-api"]
    assert plain.services("s-db") == {"db": {**RUN, "profiles": None}}
    assert plain.services("s-api")["console"]["profiles"] == "debug"
    assert debug.services("s-api")["console"]["profiles"] is None
    assert [len(manifests.pod("s-api")["initContainers"]) for manifests in (plain, debug)] == [1, 2]
    assert " --profile debug\n" in stack.run("export", "systemd", "--profile", "debug").out


def test_named_held_and_automatic_ports_have_one_number_everywhere(stack):
    services = {
        "api": {
            "ports": {"Admin_UI": 9000, "metrics": "auto"},
            "listen": {"http": "0.0.0.0:auto", "own": "a.sock"},
        },
        "client": {"command": ["sh", "-c", "x $COPPICE_HOST_API $COPPICE_PORT_API_HTTP ${COPPICE_PORT_API}"]},
    }
    write(stack, services)
    result = stack.run(*EXPORT)
    manifests = Manifests(result.out)
    ports = {port["name"]: port["port"] for port in manifests.of_kind("Service")["s-api"]["spec"]["ports"]}
    assert not warnings(result) and sorted(ports) == ["admin-ui", "http", "metrics"]
    api = manifests.services("s-api")["api"]
    assert api["ports"] == {"Admin_UI": 9000, "metrics": ports["metrics"]}
    assert api["listen"] == {"http": f"0.0.0.0:{ports['http']}", "own": "a.sock"}
    assert [item["value"] for item in manifests.env("s-client").values()][1:] == [
        "s-api",
        str(ports["http"]),
        "9000",
    ]

    write(stack, {**services, "client": {"command": "x localhost:$COPPICE_PORT_API", "after": "api"}})
    assert "this port is at ${COPPICE_HOST_API}, not on loopback" in stack.run(*EXPORT).err
    write(stack, {"first": {"ports": "auto"}, **services})
    assert export(stack).services("s-api")["api"] == api
    write(stack, {**services, "rival": {"ports": ports["http"], "depends_on": "api"}})
    assert "which 'rival' has; give it a number" in stack.run(*EXPORT, code=2).err


def test_a_server_on_loopback_is_warned_of_if_other_pods_need_it(stack):
    servers = {
        "held": {"listen": 1},
        "flag": {"command": "serve --bind 127.0.0.1", "ports": 2},
        "address": {"command": ["serve", "localhost:3"], "ports": 3},
        "open": {"listen": "0.0.0.0:4"},
        "by-image": {"listen": "${ADDRESS:-127.0.0.1}:5"},
        "client": {"command": "serve --db 127.0.0.1:66 --db-host 127.0.0.1", "ports": 6},
    }
    others = {
        "user": {"after": list(servers)},
        "front": {"listen": 7},
        "behind": {"listen": 8},
        "proxy": {"depends_on": "behind"},
    }
    write(stack, {**servers, **others})
    warned = re.findall("warning: '(.*)' listens on loopback", stack.run(*EXPORT).err)
    assert sorted(warned) == ["address", "flag", "front", "held"]


def test_update_is_the_strategy_of_the_deployment(stack):
    overlap = {"update": {"order": "start_first", "monitor": "2500ms"}, "ready": "notify"}
    services = {
        "build": {"ready": "exit"},
        "web": {**overlap, "ports": 80, "depends_on": "build"},
        "many": {"update": {}, "replicas": 3, "env": {"ID": "${COPPICE_REPLICA}"}},
        "db": {},
        "api": {**overlap, "depends_on": "db"},
        "store": overlap,
    }
    write(stack, services)
    result = stack.run(*EXPORT, "--as-pods", "many", "--volume", "store=data")
    manifests = Manifests(result.out)
    specs = {name: item["spec"] for name, item in manifests.of_kind("Deployment").items()}
    assert {
        name: (spec["replicas"], spec["strategy"].get("rollingUpdate"), spec.get("minReadySeconds"))
        for name, spec in specs.items()
    } == {
        "s-build": (1, {"maxSurge": 1, "maxUnavailable": 0}, 3),
        "s-many": (3, {"maxSurge": 0, "maxUnavailable": 1}, None),
        "s-db": (1, None, 3),
        "s-store": (1, None, 3),
    }
    assert manifests.services("s-many")["many"]["replicas"] == 1
    assert manifests.pod("s-build")["containers"][0]["lifecycle"]["preStop"]["exec"]["command"] == [
        "sleep",
        "5",
    ]
    assert manifests.pod("s-build")["terminationGracePeriodSeconds"] == 5 + 5 + 5 + 5
    number, twice, volume = warnings(result)
    assert (
        "the same in every pod" in number and "'db' would run twice" in twice and "share a volume" in volume
    )


def test_limits_add_up_to_the_resources_of_the_pod(stack):
    services = {
        "db": {"limits": {"memory": "1GiB", "cpu": 1}},
        "pool": {"limits": {"memory": "256MiB", "cpu": 0.25}, "replicas": 2, "depends_on": "db"},
        "api": {"limits": {"memory": "100MB", "cpu": 2, "tasks": 50}},
        "free": {"depends_on": "api"},
        "outside": {"limits": {"memory": "${MEMORY}"}},
    }
    write(stack, services)
    result = stack.run(*EXPORT, env={"MEMORY": "77MiB"})
    manifests = Manifests(result.out)
    assert [
        manifests.pod(name)["containers"][0].get("resources") for name in manifests.of_kind("Deployment")
    ] == [
        {"requests": {"memory": "1536Mi", "cpu": "1500m"}, "limits": {"memory": "1600Mi", "cpu": "1600m"}},
        {"requests": {"memory": "100000000", "cpu": "2000m"}},
        None,
    ]
    tasks, cpu, outside = warnings(result)
    assert "'tasks' is not enforced" in tasks and "'free' has no bound" in cpu and "environment" in outside


def test_a_schedule_stays_in_its_pod(stack):
    backup = {"schedule": "30 3 * * *", "timezone": "Europe/Paris", "run_timeout": "1h"}
    report = {"schedule": "@daily", "catch_up": True, "depends_on": "api"}
    write(stack, {"backup": backup, "api": {}, "report": report})
    result = stack.run(*EXPORT, "--replicas", "api=2")
    assert Manifests(result.out).services("s-backup") == {"backup": {**RUN, **backup}}
    zone, pods, catch_up = warnings(result)
    assert "give 'report' a 'timezone'" in zone and "each of 2 pods" in pods and "makes up none" in catch_up


def test_other_keys_reach_the_pod_as_written_and_each_part_is_a_good_file(stack):
    keys = {"stdin_open": True, "nice": 5, "logs": {"max_age": "1d"}, "health": {"watchdog": "9s"}}
    write(stack, {"a": keys, "b": {}}, rules=[{"protect": "a"}, {"forbid": {"from": "a", "to": "b"}}])
    manifests = export(stack)
    assert manifests.services("s-a") == {"a": {**RUN, **keys}}
    for name in manifests.of_kind("Deployment"):
        stack.write(manifests.part(name))
        stack.run("check")


def test_a_volume_keeps_its_claim_when_the_domain_changes(stack):
    services = {"init": {"ready": "exit", "creates": "data/db/VERSION"}, "db": {"depends_on": "init"}}
    write(stack, services)
    result = stack.run(*EXPORT, "--volume", "db=data:10GiB", "--storage-class", "fast")
    manifests = Manifests(result.out)
    ((name, claim),) = manifests.of_kind("PersistentVolumeClaim").items()
    assert not warnings(result) and "labels" not in claim["metadata"]
    assert claim["spec"]["resources"]["requests"] == {"storage": "10Gi"}
    assert claim["spec"]["storageClassName"] == "fast"
    pod = manifests.pod("s-init")
    assert pod["volumes"][-1] == {"name": "data-1", "persistentVolumeClaim": {"claimName": name}}
    assert pod["containers"][0]["volumeMounts"][-1] == {"name": "data-1", "mountPath": "/app/data"}

    write(stack, {"db": {}})
    moved = export(stack, "--workdir", "/srv", "--volume", "db=other/data", "--volume", "db=/srv/data/")
    other, same = moved.of_kind("PersistentVolumeClaim")
    assert other != same == name


def test_a_restricted_pod_has_no_privilege_in_any_container(stack):
    write(stack, {"db": {"ports": 80, "user": "nobody"}, "api": {"after": "db"}})
    result = stack.run(*EXPORT, "--restricted")
    assert warnings(result) == ["a restricted pod has no privilege to change 'user'"]
    db, api = map(Manifests(result.out).pod, ["s-db", "s-api"])
    assert api["securityContext"] == {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    assert db["securityContext"]["sysctls"][0]["name"] == "net.ipv4.ip_unprivileged_port_start"
    assert [container["securityContext"] for container in api["initContainers"] + api["containers"]] == [
        {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    ] * 2


def test_one_failing_replica_leaves_its_pod_ready(stack):
    pool = {"command": "test ! -e broken$COPPICE_REPLICA && echo up && exec sleep infinity", "replicas": 2}
    write(stack, {"pool": {**pool, "ready": {"log": "up"}}})
    (container,) = export(stack).pod("s-pool")["containers"]
    ready, alive = (
        [word.removeprefix("/app/") for word in container[probe]["exec"]["command"][1:]]
        for probe in ("readinessProbe", "livenessProbe")
    )
    stack.up()
    for number, code in (1, 0), (2, 1):
        (stack.dir / f"broken{number}").touch()
        stack.run("signal", f"pool@{number}", "KILL")
        stack.wait_state(f"pool@{number}", "backoff")
        stack.run("wait", "--timeout", "50ms", code=1)
        stack.run(*ready, code=code)
        stack.run(*alive)


def test_a_peer_is_loopback_within_its_pod(stack):
    client = {"command": ["x", "${COPPICE_HOST_MY_DB}"]}
    write(stack, {"my-db": {"ports": 1}, "near": {**client, "depends_on": "my-db"}, "far": client})
    manifests = export(stack)
    assert "COPPICE_HOST_MY_DB" not in manifests.env("s-my-db")
    assert manifests.env("s-far")["COPPICE_HOST_MY_DB"]["value"] == "s-my-db"


@pytest.mark.parametrize(
    "services, message",
    [
        (
            {"a": {}, "b": {"after": "a"}, "c": {"depends_on": "a", "after": "b"}},
            "the pods of domain:a and domain:b would wait for each other, since 'c' starts after 'b'",
        ),
        (
            {"a": {}, "b": {"after": "a"}, "c": {"depends_on": {"a": {}, "b": NO_RESTART}}},
            "drop 'restart: false', so that they share a pod",
        ),
        (
            {"a": {"ports": "auto", "replicas": 2}, "b": {"command": "x $COPPICE_PORT_A"}},
            "no manifest has it",
        ),
        (
            {"a": {"ports": "auto", "template": True}, "b": {"command": "x $COPPICE_PORT_A"}},
            "no manifest has it",
        ),
        ({"db": {}, "api": {"command": ["x", "${COPPICE_HOST_DB}"]}}, "has no Service; give it 'ports'"),
        ({"a-b": {}, "a_b": {}, "c": {"command": "x $COPPICE_HOST_A_B"}}, "could mean 'a-b' or 'a_b'"),
        ({f"s{i}": {"description": "x" * 60000, "depends_on": ["s0"][:i]} for i in range(20)}, "holds 1 MiB"),
    ],
)
def test_a_stack_that_cannot_work_in_a_cluster_is_refused(stack, services, message):
    write(stack, services)
    result = stack.run(*EXPORT, "-o", "out", code=2)
    assert message in result.err and not result.out and not (stack.dir / "out").exists()


@pytest.mark.parametrize(
    "args, message",
    [
        (["export", "nomad"], "use kubernetes or systemd"),
        (["export", "kubernetes"], "needs --image"),
        ([*EXPORT, "--user"], "--user is for 'export systemd'"),
        ([*EXPORT, "--namespace", "Prod"], "is no namespace"),
        ([*EXPORT, "--workdir", "app"], "absolute path"),
        ([*EXPORT, "--replicas", "api"], "takes SERVICE=N"),
        ([*EXPORT, "--replicas", "apo=2"], "did you mean 'api'?"),
        ([*EXPORT, "--replicas", "api=2", "--replicas", "db=3"], "already given 2 pods"),
        ([*EXPORT, "--as-pods", "db"], "for a service with 'replicas'"),
        ([*EXPORT, "--as-pods", "api"], "but 'db' is there too"),
        ([*EXPORT, "--volume", "db"], "takes SERVICE=DIR"),
        ([*EXPORT, "--volume", "db=data:lots"], "takes SERVICE=DIR"),
        ([*EXPORT, "--volume", "db=data/.."], "would hide the stack's folder"),
        ([*EXPORT, "--volume", "db=../.."], "within the image"),
        ([*EXPORT, "--volume", "db=data", "--volume", "api=./data/"], "two volumes at /app/data"),
        ([*EXPORT, "--volume", "db=data", "--replicas", "db=2"], "a volume is for one"),
        ([*EXPORT, "--storage-class", "fast"], "for the claims of --volume"),
        ([*EXPORT, "--profile", "debug"], "no service has the profile"),
    ],
)
def test_bad_usage(stack, args, message):
    write(stack, {"db": {}, "api": {"depends_on": "db", "replicas": 2}})
    result = stack.run(*args, code=2)
    assert message in result.err and not result.out


def test_a_folder_gets_a_file_for_each_domain(stack):
    write(stack, {"a": {}, "b": {}})
    assert stack.run(*EXPORT, "-o", "out/k8s").out == "out/k8s/s-a.yaml\nout/k8s/s-b.yaml\n"
    assert stack.read("out/k8s/s-a.yaml") + stack.read("out/k8s/s-b.yaml") == stack.run(*EXPORT).out
    (stack.dir / "coppice.yaml").rename(stack.dir / "s-b.yaml")
    assert "one of the stack's own files" in stack.run(*EXPORT, "-f", "s-b.yaml", "-o", ".", code=1).err


def test_the_platform_runs_on_one_machine(stack):
    stack.copy_example("platform")
    stack.up(env={"CATALOG_PORT": stack.free_port()})
    stack.wait_log("till", "hazel poles: 12")


def two_pods(stack, first, second, env=None):
    """The second is in its init container, and waiting."""
    manifests = export(stack, env=env)
    secret, image_env = manifests.make_secret(stack, env), {"LISTEN_ADDRESS": "0.0.0.0"}
    server = Pod(stack, manifests, first, "10.0.0.1", image_env, secret)
    client = Pod(stack, manifests, second, "10.0.0.2", image_env, secret)
    server.connect(client)
    (waiter,) = client.spec["initContainers"]
    client.start(waiter).wait_output(", that is, for ")
    return server, client


def stop(*pods):
    for pod in pods:
        pod.init().terminate()
        pod.running.finish()


@needs_root
def test_the_platform_runs_as_two_pods(stack):
    stack.copy_example("platform")
    catalog, till = two_pods(stack, "platform-catalog", "platform-till")
    catalog.publish_to(till)
    assert till.running.poll() is None

    catalog.start(catalog.spec["containers"][0])
    till.running.finish()
    till.start(till.spec["containers"][0]).wait_output("hazel poles: 12")
    for pod in catalog, till:
        wait_until(lambda: pod.passes("readinessProbe"), "readiness")
        assert pod.passes("livenessProbe")
    stop(till, catalog)


@needs_root
def test_included_files_keep_their_folders_defaults_and_secrets(stack):
    show = 'echo "$COPPICE_SERVICE in $(pwd -P) has $WHO, $DOTENV, $FILED"; exec sleep infinity'
    files = [{"path": "web.env", "expand": True}, {"path": "absent.env", "required": False}]
    web = {"web": {"command": show, "env_file": files}, "moved": {"command": show, "depends_on": "web"}}
    stack.write({"defaults": {"env": {"WHO": "inner"}}, "services": web}, "web/coppice.yaml")
    stack.write("DOTENV=hidden-inner\n", "web/.env")
    stack.write("FILED=hidden-$TOKEN\n", "web/web.env")
    stack.write("DOTENV=hidden-outer\n", ".env")
    stack.write({"services": {"moved": {"dir": "."}}}, "overlay.yaml")
    services = {"proxy": {"command": show, "depends_on": "web"}}
    write(stack, services, include="web/coppice.yaml", defaults={"env": {"WHO": "outer"}})
    env = {"TOKEN": "token", "COPPICE_FILE": "coppice.yaml:overlay.yaml"}
    manifests = export(stack, env=env)
    assert "hidden" not in manifests.text

    (name,) = manifests.of_kind("Deployment")
    pod = Pod(stack, manifests, name, "10.0.0.1", {}, manifests.make_secret(stack, env))
    running = pod.start(pod.spec["containers"][0])
    running.wait_output("web in /app/web has inner, hidden-inner, hidden-token")
    running.wait_output("moved in /app has inner, hidden-inner, \n")
    running.wait_output("proxy in /app has outer, hidden-outer, \n")
    stop(pod)


@needs_root
def test_a_pod_waits_for_a_job_and_gets_its_secrets(stack):
    stack.write("A=from-dotenv\n", ".env")
    stack.write("B='from a file'\n", "app.env")
    services = {
        "migrate": {"command": "until [ -e go ]; do sleep 0.05; done", "ready": "exit"},
        "app": {
            "command": 'echo "$A, $B, $C"; exec sleep infinity',
            "env": {"C": "${TOKEN}"},
            "env_file": "app.env",
            "after": "migrate",
        },
    }
    write(stack, services)
    migrate, app = two_pods(stack, "s-migrate", "s-app", env={"TOKEN": "from the $hell"})
    migrate.start(migrate.spec["containers"][0])
    wait_until(lambda: migrate.passes("livenessProbe"), "liveness")
    assert not migrate.passes("readinessProbe")

    (stack.scratch / "s-migrate.coppice/app/go").touch()
    wait_until(lambda: migrate.passes("readinessProbe"), "readiness")
    assert app.running.poll() is None
    migrate.publish_to(app)
    app.running.finish()
    app.start(app.spec["containers"][0]).wait_output("from-dotenv, from a file, from the $hell")
    stop(app, migrate)
