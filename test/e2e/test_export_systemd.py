"""`export systemd`, judged by systemd's own parser."""

import re
import shlex
import socket

import pytest
from harness import DEADLINE, REPO, alive

STACK = """
    name: shop
    services:
      db: {command: [sleep, infinity], shutdown: 1m}
      api: {command: [sleep, infinity], after: db, shutdown: 1500ms}
    """


def settings(unit):
    return dict(line.split("=", 1) for line in unit.splitlines() if re.match(r"\w+=", line))


def verify(stack, *paths, code=0, user=False):
    """Returns the units as systemd has understood them."""
    env = {"SYSTEMD_LOG_LEVEL": "debug", "XDG_RUNTIME_DIR": stack.scratch}
    program = ["systemd-analyze", "verify", "--man=no", "--recursive-errors=yes", *["--user"] * user]
    return stack.run(*paths, program=program, env=env, code=code).out


def test_systemd_accepts_the_unit_of_every_example(stack):
    files = [*REPO.glob("examples/*/coppice.yaml"), REPO / "test/graphs/sentry.yaml"]
    units = [stack.run("export", "systemd", "-f", file, "-o", "units").out.strip() for file in files]
    assert len(set(units)) == len(files)
    verify(stack, *units)

    mistyped = stack.read(units[0]).replace("Delegate=", "Delegated=")
    verify(stack, stack.write(mistyped, "mistyped.service"), code=1)


def test_a_user_unit(stack):
    stack.write(STACK)
    unit = stack.run("export", "systemd", "--user", "-o", ".").out.strip()
    verify(stack, unit, user=True)
    assert "User" not in settings(stack.read(unit))
    assert settings(stack.read(unit))["WantedBy"] == "default.target"


def test_the_settings(stack):
    stack.write(STACK)
    unit = settings(stack.run("export", "systemd", "--run-as", "www-data", "--name", "live").out)
    assert (unit["Type"], unit["Delegate"], unit["User"]) == ("notify", "yes", "www-data")
    assert unit["TimeoutStopSec"] == str(60 + 2 + 5)
    assert unit["ExecReload"] == f"{stack.binary} reload -f {stack.dir}/coppice.yaml --name live"
    stack.write("services: {db: {shutdown: infinity}}", "slow.yaml")
    unit = settings(stack.run("export", "systemd", "-f", "coppice.yaml", "-f", "slow.yaml").out)
    assert unit["TimeoutStopSec"] == "infinity"
    assert unit["ExecStart"].endswith(f"--last-good -f {stack.dir}/coppice.yaml -f {stack.dir}/slow.yaml")


def test_the_template_of_the_package_is_the_exported_unit(stack):
    stack.write(STACK.replace("1m", "infinity"), "coppice/shop/coppice.yaml")
    export = ["export", "systemd", "--run-as", "root", "-f", "coppice/shop/coppice.yaml"]
    exported = stack.run(*export, env={"COPPICE_STATE_DIR": None, "XDG_STATE_HOME": None}).out
    template = (REPO / "cmake/debian/coppice@.service").read_text()
    template = re.sub("Documentation=.*", "", template).replace("/usr/bin/coppice", str(stack.binary))
    assert settings(template.replace("%i", "shop")) == settings(exported.replace(str(stack.dir), "%E"))

    stack.write(template, "coppice@.service")
    assert "--last-good -f /etc/coppice/shop/coppice.yaml\n" in verify(stack, "./coppice@shop.service")


def test_names_and_paths_stay_text(stack):
    folder = "100%n $HOME \"a\" 'b' \\ é\n[Service]"
    path = stack.write("services: {a: {command: x}}", f"{folder}/coppice.yaml")
    stack.run("export", "systemd", "-f", path, "-o", "units")
    (unit,) = (stack.dir / "units").iterdir()
    understood = verify(stack, unit)
    assert "Description: The 100%n $HOME \"a\" 'b' \\ é [Service] stack, run by coppice\n" in understood
    # Specifiers and escapes are resolved by now; $$ becomes $ when the command runs.
    quoted = r"""100%n \$\$HOME \"a\" 'b' \\ é\n[Service]"""
    assert f'--last-good -f "{stack.dir}/{quoted}/coppice.yaml"\n' in understood


def test_the_unit_keeps_its_state_where_the_callers_commands_look(stack):
    stack.write(STACK, "first/coppice.yaml")
    (stack.dir / "current").symlink_to("first")
    export = ["export", "systemd", "-f", "current/coppice.yaml"]
    env = {"COPPICE_STATE_DIR": None, "XDG_STATE_HOME": "/var/100%n $a"}
    understood = verify(stack, stack.run(*export, "-o", ".", env=env).out.strip())
    assert "Environment: XDG_STATE_HOME=/var/100%n $a\n" in understood
    assert f"reload -f {stack.dir}/current/coppice.yaml\n" in understood
    assert settings(stack.run(*export).out)["Environment"] == f'"COPPICE_STATE_DIR={stack.state_dir}"'
    assert "Environment" not in settings(stack.run(*export, "--run-as", "www-data", env=env).out)


def test_the_last_good_configuration_stands_in_for_a_broken_file(stack):
    stack.write("services: {db: {comand: x}}")
    stack.up("--last-good", code=2)
    stack.define({"db": {"command": ["sleep", "infinity"], "ports": {"main": "auto"}}})
    stack.up("--last-good")
    stack.run("down", "--keep-services", code=1)
    before = stack.row("db")

    good = stack.read("coppice.yaml")
    stack.write(good.replace("command", "comand"))
    stack.kill_supervisor()
    stack.up(code=2)
    stack.up("--last-good", code=1)
    assert (stack.pid("db"), stack.row("db")["ports"]) == (before["pid"], before["ports"])
    assert "did you mean 'command'" in stack.wait_event("boot_failed")["message"]

    stack.run("down")
    stack.remove("coppice.yaml")
    stack.up("--last-good", "-f", "coppice.yaml", code=1)
    assert stack.states() == {"db": "running"}
    stack.write(good.replace("db", "cache"))
    stack.run("reload")
    assert stack.states() == {"cache": "running"}


def test_a_socket_that_cannot_be_bound_fails_only_its_service(stack):
    port = stack.free_port()
    sleep = ["sleep", "infinity"]
    stack.define({"side": {"command": sleep, "listen": port}, "db": {"command": sleep}})
    with socket.create_server(("127.0.0.1", port)):
        stack.up("--keep-going", code=1)
        assert list(stack.pids()) == ["db"] and str(port) in stack.wait_event("boot_failed")["message"]
    stack.wait_state("side")


def test_variables_are_named_but_their_values_are_not_written(stack):
    stack.write('{name: shop, services: {a: {command: [x, "${TOKEN}", "${UNSET:-1}"]}}}')
    result = stack.run("export", "systemd", env={"TOKEN": "hidden"})
    assert "hidden" not in result.output and "UNSET" not in result.out
    assert "TOKEN comes from this environment" in result.err and "/etc/coppice/shop.env" in result.err
    assert settings(result.out)["EnvironmentFile"] == "%E/coppice/shop.env"


@pytest.mark.parametrize("result, survives", [("signal", True), ("timeout", False)])
def test_the_units_commands_work_as_systemd_would_run_them(stack, result, survives):
    stack.write(STACK)
    unit = settings(stack.run("export", "systemd").out)

    def spawn(setting, **env):
        return stack.spawn(
            program=shlex.split(unit[setting].lstrip("-").replace("$$", "$")), cwd="/", env=env
        )

    def start():
        command = spawn("ExecStart", NOTIFY_SOCKET=stack.scratch / "notify")
        while b"READY=1" not in manager.recv(4096):
            pass
        return command

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(stack.scratch / "notify"))
        manager.settimeout(DEADLINE)
        start()
        spawn("ExecReload").finish()
        pids = stack.pids()
        stack.kill_supervisor()
        spawn("ExecStopPost", SERVICE_RESULT=result).finish()
        assert [alive(pid) for pid in pids.values()] == [survives] * 2

        restarted = start()
        assert (stack.pids() == pids) == survives
        restarted.terminate()
        while b"STOPPING=1" not in manager.recv(4096):
            pass
        restarted.finish()
