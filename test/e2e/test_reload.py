"""`reload` and `watch`."""

import shutil

import pytest
from actors import actor, idle, job, take_journal
from harness import alive


def changes(stack, *flags):
    return {(change["name"], change["action"]) for change in stack.json("reload", *flags)["changes"]}


def test_only_what_changed_restarts_with_its_dependents(stack):
    services = {"db": actor(), "cache": actor(), "api": actor("db", "cache"), "old": actor()}
    stack.define(services)
    stack.up()
    before = stack.pids()
    take_journal(stack)
    del services["old"]
    stack.define(services | {"db": actor(env={"V": "2"}), "new": actor()})
    expected = {("db", "restart"), ("api", "restart"), ("old", "stop"), ("new", "start")}

    assert changes(stack, "--dry-run") == expected
    assert stack.pids() == before and take_journal(stack) == []
    assert changes(stack) == expected
    assert stack.changed_since(before) == {"db", "api", "old", "new"}
    assert stack.states() == dict.fromkeys(["db", "cache", "api", "new"], "running")
    journal = [line for line in take_journal(stack, "stopped", "start") if line.endswith(("db", "api"))]
    assert journal == ["stopped api", "stopped db", "start db", "start api"]
    assert not alive(before["old"])


def test_domains_merge_and_split_without_restarts(stack):
    apart = {"a": idle(), "a2": idle("a"), "b": idle(), "b2": idle("b")}
    stack.define(apart)
    stack.up()
    before = stack.pids()
    stack.define(apart | {"bridge": idle("a2", "b2")})
    stack.run("reload")
    assert stack.changed_since(before) == {"bridge"}
    assert len(stack.status()["tree"]["children"]) == 1
    assert "bridge" in stack.crash("b2")

    before = stack.pids()
    stack.define(apart)
    stack.run("reload")
    assert stack.changed_since(before) == {"bridge"}
    assert stack.crash("a") == {"a", "a2"}


def test_removed_services_stop_in_their_old_order(stack):
    stack.define({"db": actor(), "api": actor("db"), "other": idle()})
    stack.up()
    stack.define({"other": idle()})
    stack.run("reload")
    assert take_journal(stack, "stop", "stopped") == ["stop api", "stopped api", "stop db", "stopped db"]


def test_the_old_process_is_stopped_by_its_old_definition(stack):
    stack.define({"api": actor()})
    stack.up()
    stack.define({"api": actor(shutdown="brutal_kill", env={"V": "2"})})
    stack.run("reload")
    assert take_journal(stack, "start", "stopped") == ["start api", "stopped api", "start api"]


def test_a_new_policy_applies_without_restarts(stack):
    services = {"a": idle(), "b": idle()}
    stack.define(services, groups={"pair": {"children": ["a", "b"]}})
    stack.up()
    stack.define(services, groups={"pair": {"children": ["a", "b"], "strategy": "one_for_all"}})
    assert changes(stack) == set()
    assert stack.crash("a") == {"a", "b"}


@pytest.mark.parametrize("text", ["services: [", "services: {api: {command: 'true', depends_on: api}}", None])
def test_an_invalid_or_missing_file_changes_nothing(stack, text):
    stack.define({"api": idle()})
    stack.up()
    before = stack.pids()
    stack.write(text) if text else stack.remove("coppice.yaml")
    assert "coppice.yaml" in stack.run("reload", "-f", "coppice.yaml", code=2).err
    assert stack.pids() == before
    assert stack.crash("api") == {"api"}


def test_env_files_are_read_again_but_the_environment_stays_that_of_up(stack):
    stack.write("FROM_FILE=1\n", "job.env")
    stack.define(
        {"show": job("echo $FROM_FILE $FROM_UP", env_file="job.env"), "api": idle(env={"V": "${FROM_UP}"})}
    )
    stack.up(env={"FROM_UP": "up"})
    before = stack.pids()
    stack.write("FROM_FILE=2\n", "job.env")
    stack.run("reload", env={"FROM_UP": "reload"})
    assert stack.log("show") == ["1 up", "2 up"] and stack.pids() == before


def test_what_the_operator_did_survives_a_reload(stack):
    services = {
        "held": idle(),
        "worker": idle(replicas=1),
        "session": idle(template=True),
        "seed": job("echo >>runs"),
    }
    stack.define(services)
    stack.up()
    stack.run("stop", "held")
    stack.run("scale", "worker", "2")
    stack.run("child", "start", "session")
    before = stack.pids()
    stack.define(services | {"held": idle(env={"V": "2"}), "new": idle()})
    stack.run("reload")
    assert stack.changed_since(before) == {"new"} and len(stack.lines("runs")) == 1


def test_a_new_number_of_replicas_scales(stack):
    stack.define({"worker": idle(replicas=2)})
    stack.up()
    for count, changed in (3, {"worker@3"}), (1, {"worker@2", "worker@3"}):
        before = stack.pids()
        stack.define({"worker": idle(replicas=count)})
        stack.run("reload")
        assert stack.changed_since(before) == changed


def test_a_reload_during_a_reload_ends_with_the_newest_file(stack):
    stack.define({"api": actor(), "other": idle()})
    stack.up()
    stack.touch("api.hold-stop")
    stack.define({"other": idle()})
    stack.run("reload", "--no-wait")
    stack.wait_line("journal", "stop api")
    stack.define({"api": actor(env={"V": "2"}), "other": idle()})
    stack.run("reload", "--no-wait")
    stack.remove("api.hold-stop")
    stack.wait_state("api")
    assert take_journal(stack, "start", "stopped") == ["start api", "stopped api", "start api"]


def test_a_reload_whose_service_fails_to_start_exits_1(stack):
    stack.define({"api": actor()})
    stack.up()
    stack.touch("api.broken")
    stack.define({"api": actor(env={"V": "2"})})
    assert "api" in stack.run("reload", code=1).err


@pytest.fixture
def watching(stack):
    stack.write("", "settings.ini")
    stack.write("", "src/deep/main.py")
    stack.define({"api": idle(watch=["settings.ini", "src"]), "proxy": idle("api"), "other": idle()})
    stack.up()
    return stack


def expect_restart(stack, change):
    before = stack.pids()
    change()
    stack.wait_replaced("proxy", before["proxy"])
    assert stack.changed_since(before) == {"api", "proxy"}


@pytest.mark.parametrize("path", ["settings.ini", "src/deep/main.py"])
def test_watch_sees_every_save_by_writing_or_by_renaming(watching, path):
    for _ in range(2):
        expect_restart(watching, lambda: watching.write("draft", "draft").rename(watching.dir / path))
    expect_restart(watching, lambda: watching.write("final", path))
    assert not watching.events("restarting")


def test_watch_follows_new_folders(watching):
    expect_restart(watching, lambda: watching.write("1", "src/new/newer/file"))
    expect_restart(watching, lambda: watching.write("2", "src/new/newer/file"))


def test_a_burst_of_changes_is_one_restart(watching):
    def burst():
        # Paused, coppice finds all of them waiting, however slowly they were made.
        with watching.paused():
            for number in range(50):
                watching.write("", f"src/file{number}")

    expect_restart(watching, burst)
    assert watching.row("api")["restarts"] == 1


def test_watch_starts_no_held_service_and_follows_a_reload(watching):
    watching.define({"api": idle(watch="src"), "other": idle(watch="src")})
    watching.run("reload")
    watching.run("stop", "api")
    other = watching.pid("other")
    watching.write("changed", "src/deep/main.py")
    watching.wait_replaced("other", other)
    assert watching.row("api")["state"] == "stopped"


def test_watch_outlasts_the_folder_that_holds_its_path(stack):
    stack.write("1", "build/app")
    stack.define({"api": idle(watch="build/app")})
    stack.up()
    for remove in shutil.rmtree, lambda folder: folder.rename(stack.dir / "old"):
        for change in lambda: remove(stack.dir / "build"), lambda: stack.write("2", "build/app"):
            pid = stack.pid("api")
            change()
            stack.wait_replaced("api", pid)


def test_watch_follows_a_link_wherever_it_is_pointed(stack):
    for name in "blue", "green":
        stack.write(name, name)
    (stack.dir / "settings").symlink_to("blue")
    stack.define({"api": idle(watch="settings")})
    stack.up()

    def point_at_green():
        (stack.dir / "link").symlink_to("green")
        (stack.dir / "link").rename(stack.dir / "settings")

    for change in point_at_green, lambda: stack.write("greener", "green"):
        pid = stack.pid("api")
        change()
        stack.wait_replaced("api", pid)
