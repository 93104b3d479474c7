"""Exported manifests under a real kubelet. This runs in the guest, after `run` has started the cluster.

The guest is slow, and each pod's probes slow it further. So a test starts only the pods that it needs, and
asks the API server directly, since kubectl takes long to load.
"""

import json
import socket
import ssl
import time
from collections import Counter, namedtuple
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPSConnection
from pathlib import Path
from threading import Event

import pytest
import yaml

JOB, VOLUME = Path("/job"), Path("/srv/volume")
TOKEN = (JOB / "token").read_text().strip()
TLS = ssl.create_default_context(cafile=JOB / "tls.crt")
CORE = "/api/v1/namespaces/trial"
PATIENCE = 600

Answer = namedtuple("Answer", "version pod instance pid")
deployments = {}  # those that the current test has applied


def call(method, path, body=None):
    kind = "application/apply-patch+yaml" if method == "PATCH" else "application/json"
    connection = HTTPSConnection("127.0.0.1", 6443, context=TLS, timeout=PATIENCE)
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": kind}
    connection.request(method, path, body and json.dumps(body), headers)
    response = connection.getresponse()
    assert not response.headers["Warning"], response.headers["Warning"]
    return response.status, json.load(response)


def api(method, path, body=None):
    status, answer = call(method, path, body)
    assert status < 300, answer
    return answer


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            for event in api("GET", "/api/v1/events")["items"]:
                print(event["involvedObject"]["name"], event.get("message"))
            pytest.fail(f"gave up waiting for {what}")
        time.sleep(2)
    return result


def objects_in(file):
    return yaml.safe_load_all((JOB / f"manifests/{file}.yaml").read_text())


def put(item):
    """As `kubectl apply --server-side` does."""
    root = "apis" if "/" in item["apiVersion"] else "api"
    folder = f"/{root}/{item['apiVersion']}/namespaces/{item['metadata'].get('namespace', 'default')}"
    api("PATCH", f"{folder}/{item['kind'].lower()}s/{name_of(item)}?fieldManager=test", item)


def apply(*files):
    for file in files:
        for item in objects_in(file):
            put(item)
            if item["kind"] == "Deployment":
                deployments[name_of(item)] = item


def pods(name):
    return api("GET", f"/api/v1/pods?labelSelector=app.kubernetes.io/name={name}")["items"]


def is_ready(pod):
    conditions = {item["type"]: item["status"] for item in pod["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


def wait_ready(name, count=1, other_than=()):
    """The pods, once there are just so many and all are ready."""

    def settled():
        found = pods(name)
        are_ready = all(is_ready(pod) and name_of(pod) not in other_than for pod in found)
        return len(found) == count and are_ready and found

    return wait_until(settled, f"{count} ready pods of {name}")


def name_of(item):
    return item["metadata"]["name"]


def container_of(pod):
    return pod["status"]["containerStatuses"][0]


def output_of(pod, container="coppice"):
    files = Path("/var/log/pods").glob(f"*_{pod['metadata']['uid']}/{container}/*.log")
    return "".join(file.read_text() for file in sorted(files))


class Service:
    """Reached at its cluster address, so through kube-proxy's rules, and only in a pod that is ready."""

    def __init__(self, name):
        spec = api("GET", f"{CORE}/services/{name}")["spec"]
        self.address = spec["clusterIP"], spec["ports"][0]["port"]
        wait_until(self.answers, f"an answer from {name}")

    def say(self, word):
        with socket.create_connection(self.address, timeout=30) as connection:
            connection.sendall(f"{word}\n".encode())
            words = connection.makefile().readline().split()
        if len(words) != len(Answer._fields):
            raise ConnectionError("no answer")
        return Answer(*words)

    def answers(self):
        try:
            return self.say("who")
        except OSError:
            return None


@pytest.fixture(scope="module", autouse=True)
def cluster():
    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    api("POST", "/api/v1/namespaces", {"metadata": {"name": "trial", "labels": labels}})
    (node,) = wait_until(lambda: list(filter(is_ready, api("GET", "/api/v1/nodes")["items"])), "the node")
    print("kubelet {kubeletVersion}, {containerRuntimeVersion}".format(**node["status"]["nodeInfo"]))


@pytest.fixture(autouse=True)
def no_pod_is_left():
    yield
    while deployments:
        _, item = deployments.popitem()
        put({**item, "spec": {**item["spec"], "replicas": 0}})
    wait_until(lambda: not api("GET", "/api/v1/pods")["items"], "the last pod to end")


def test_only_the_restricted_option_is_admitted_where_the_standard_is_enforced():
    def admit(file):
        (template,) = [item["spec"]["template"] for item in objects_in(file) if item["kind"] == "Deployment"]
        return call("POST", f"{CORE}/pods?dryRun=All", {**template, "metadata": {"name": "trial"}})

    assert admit("trial-front")[0] == 201
    status, answer = admit("unrestricted/trial-front")
    assert status == 403 and 'violates PodSecurity "restricted' in answer["message"]


def test_the_platform_example_runs():
    apply("platform")
    (till,) = wait_ready("platform-till")
    wait_until(lambda: "hazel poles: 12" in output_of(till), "the catalog's answer")


def test_two_domains_find_each_other_and_a_rollout_fails_no_request():
    apply("trial-front")
    wait_until(
        lambda: ["that is, for" in output_of(pod, "wait-for-*") for pod in pods("trial-front")] == [True] * 2,
        "both pods to wait for the other domain",
    )
    assert not any(output_of(pod) for pod in pods("trial-front"))
    apply("trial-back", "trial-migrate")
    (back,) = wait_ready("trial-back")
    old = [name_of(pod) for pod in wait_ready("trial-front", 2)]
    front = Service("trial-front")
    assert front.say("ask").pod == name_of(back)

    def send_requests():
        outcomes = Counter()
        while not is_over.wait(0.1):
            answer = front.answers()
            outcomes[f"version {answer.version}" if answer else "failed"] += 1
        return outcomes

    is_over = Event()
    with ThreadPoolExecutor() as threads:
        requests = threads.submit(send_requests)
        try:
            apply("newer/trial-front")
            wait_ready("trial-front", 2, other_than=old)
        finally:
            is_over.set()
    print("requests:", dict(requests.result()))
    assert set(requests.result()) == {"version 1", "version 2"}
    assert list(map(name_of, pods("trial-back"))) == [name_of(back)]


def test_a_crash_is_healed_in_the_pod_and_a_failing_replica_leaves_it_in_service():
    apply("trial-pool")
    (before,) = wait_ready("trial-pool")
    pool = Service("trial-pool")
    crashed = pool.say("crash")
    healed = wait_until(
        lambda: (answer := pool.say("who")).instance == crashed.instance and answer, "the restarted instance"
    )
    assert healed.pid != crashed.pid and healed.pod == crashed.pod

    broken = pool.say("break")
    wait_until(lambda: "1h" in output_of(before), "the instance to go past its limit")
    # No event marks a probe that has passed, so this outlasts the failures that would make the pod unready.
    probe = before["spec"]["containers"][0]["readinessProbe"]
    end = time.monotonic() + (probe["failureThreshold"] + 1) * (
        probe["periodSeconds"] + probe["timeoutSeconds"]
    )
    while time.monotonic() < end:
        assert pool.say("who").instance != broken.instance
        time.sleep(1)
    (after,) = pods("trial-pool")
    assert after["status"]["conditions"] == before["status"]["conditions"]
    assert container_of(after) == container_of(before) and container_of(after)["restartCount"] == 0


def test_the_kubelet_restarts_a_root_that_gives_up():
    apply("trial-fragile")
    (before,) = wait_ready("trial-fragile")
    Service("trial-fragile").say("break")
    wait_until(lambda: container_of(pods("trial-fragile")[0])["restartCount"], "a restart of the container")
    (after,) = wait_ready("trial-fragile")
    assert container_of(after)["lastState"]["terminated"]["exitCode"] == 3
    assert Service("trial-fragile").say("who").pod == name_of(before)


def test_a_pod_stops_in_order_and_its_data_outlives_it():
    anywhere = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
    volume = {
        "local": {"path": str(VOLUME)},
        "storageClassName": "local",
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "nodeAffinity": {"required": {"nodeSelectorTerms": [anywhere]}},
    }
    api("POST", "/api/v1/persistentvolumes", {"metadata": {"name": "disk"}, "spec": volume})
    apply("trial-init")
    (first,) = wait_ready("trial-init")

    apply("newer/trial-init")
    (second,) = wait_ready("trial-init", other_than=[name_of(first)])
    stops = (VOLUME / "stops").read_text().splitlines()
    assert stops == ["writer stopping", "writer stopped", "db stopping", "db stopped"]
    assert (VOLUME / "made-by").read_text().split() == [name_of(first)]
    assert "without running" in output_of(second)
