"""Runs exported Deployments as pods would run, without Kubernetes.

Each pod has a network namespace of its own. Each container has a PID namespace, and a root folder that holds
the machine's /usr, the image's files and its volumes. A hosts file stands in for the cluster's DNS.
"""

import shutil
from pathlib import Path

import psutil
import yaml
from harness import COPPICE, read_text, wait_until
from libraries import copy_library, libraries

ENTER_ROOT = """
    root=$1; shift
    mount --rbind /usr "$root/usr" && mount --rbind /dev "$root/dev" && mount -t proc proc "$root/proc" &&
    exec chroot "$root" "$@"
"""


class Manifests:
    def __init__(self, text):
        self.text, self.objects = text, list(yaml.safe_load_all(text))

    def of_kind(self, kind):
        return {item["metadata"]["name"]: item for item in self.objects if item["kind"] == kind}

    def pod(self, name):
        return self.of_kind("Deployment")[name]["spec"]["template"]["spec"]

    def env(self, name):
        return {item["name"]: item for item in self.pod(name)["containers"][0]["env"]}

    def part(self, name):
        return self.of_kind("ConfigMap")[name]["data"]["coppice.yaml"]

    def services(self, name):
        return yaml.safe_load(self.part(name))["services"]

    def make_secret(self, stack, env):
        """What the command at the top of the manifests would put into the Secret."""
        head = self.text.partition("\n---")[0].splitlines()
        command = "\n".join(line[1:] for line in head if line.startswith("#   "))
        words = stack.run(
            f'kubectl() {{ printf "%s\\0" "$@"; }}\n{command}', program=["sh", "-c"], env=env
        ).out
        sources = [word.split("=", 2) for word in words.split("\0") if word.startswith("--from-")]
        return {key: stack.read(text) if flag == "--from-file" else text for flag, key, text in sources}


class Pod:
    def __init__(self, stack, manifests, name, address, image_env, secret):
        self.stack, self.manifests, self.name, self.address = stack, manifests, name, address
        self.spec, self.image_env, self.secret = manifests.pod(name), image_env, secret
        self.hosts = stack.scratch / f"{name}.hosts"
        self.hosts.write_text("127.0.0.1 localhost\n")
        self.holder = stack.spawn(program=["unshare", "--net", "sh", "-c", "echo made; exec sleep infinity"])
        self.holder.wait_output("made")
        self.in_network = ["nsenter", "--target", self.holder.pid, "--net"]
        self.ip("link set lo up")

    def ip(self, command):
        self.stack.run("ip", *command.split(), program=self.in_network)

    def connect(self, other):
        self.ip(f"link add eth0 type veth peer name eth0 netns {other.holder.pid}")
        for pod in self, other:
            pod.ip(f"address add {pod.address}/24 dev eth0")
            pod.ip("link set eth0 up")

    def publish_to(self, other):
        """Makes the Services that select this pod resolve to it."""
        labels = self.manifests.of_kind("Deployment")[self.name]["spec"]["template"]["metadata"]["labels"]
        with other.hosts.open("a") as hosts:
            for name, service in self.manifests.of_kind("Service").items():
                if service["spec"]["selector"].items() <= labels.items():
                    hosts.write(f"{self.address} {name}\n")

    def volume(self, name):
        (volume,) = [volume for volume in self.spec["volumes"] if volume["name"] == name]
        if "configMap" in volume:
            return self.manifests.of_kind("ConfigMap")[volume["configMap"]["name"]]["data"]
        return {item["path"]: self.secret[item["key"]] for item in volume["secret"]["items"]}

    def make_root(self, container):
        root = self.stack.scratch / f"{self.name}.{container['name']}"
        shutil.copytree(self.stack.dir, root / "app", ignore=shutil.ignore_patterns("*.env", ".env"))
        for folder in "usr", "dev", "proc", "tmp", "etc", "opt":
            (root / folder).mkdir()
        for link in "bin", "sbin", "lib", "lib64":
            (root / link).symlink_to(f"usr/{link}")
        shutil.copy(COPPICE, root / "opt")
        for library in libraries():
            if not library.resolve().is_relative_to("/usr"):
                copy_library(library, root)
        (root / "etc/nsswitch.conf").write_text("hosts: files\n")
        (root / "etc/hosts").hardlink_to(self.hosts)
        for mount in container["volumeMounts"]:
            files, at = self.volume(mount["name"]), root / mount["mountPath"][1:]
            files = {"": files[mount["subPath"]]} if "subPath" in mount else files
            for name, text in files.items():
                (at / name).parent.mkdir(parents=True, exist_ok=True)
                (at / name).write_text(text)
        return root

    def with_env(self, container):
        env = {"PATH": "/opt:/usr/bin", **self.image_env}
        for item in container["env"]:
            reference = item.get("valueFrom", {}).get("secretKeyRef")
            if not reference:
                env[item["name"]] = item["value"]
            elif reference["key"] in self.secret or not reference.get("optional"):
                env[item["name"]] = self.secret[reference["key"]]
        return ["env", "-i", "-C", container.get("workingDir", "/"), *(f"{k}={v}" for k, v in env.items())]

    def start(self, container):
        """Returns the Command whose exit code is the container's."""
        isolate = ["unshare", "--pid", "--mount", "--kill-child", "sh", "-c", ENTER_ROOT, "sh"]
        inside = [self.make_root(container), *self.with_env(container), *container["command"]]

        self.running = self.stack.spawn(program=[*self.in_network, *isolate, *inside])
        self.running.terminate = self.running.kill  # For the clean-up: unshare ignores SIGTERM.
        wait_until(lambda: self.running.poll() is not None or self.init(), "the container's first process")
        return self.running

    def init(self):
        """The container's PID 1, once that is coppice."""
        children = psutil.Process(self.running.pid).children()
        return next((c for c in children if read_text(Path(f"/proc/{c.pid}/comm")) == "coppice\n"), None)

    def passes(self, probe):
        container = self.spec["containers"][0]
        enter = ["nsenter", "--target", self.init().pid, "--net", "--pid", "--mount", "--root"]
        command = [*enter, *self.with_env(container), *container[probe]["exec"]["command"]]
        return self.stack.run(program=command, code=None).returncode == 0
