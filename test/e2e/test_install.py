"""Installed coppice needs nothing of its checkout. Both ways to install share one release build."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import REPO


def tool(*argv, cwd=None):
    """With no deadline: a build takes as long as the machine needs."""
    env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    done = subprocess.run(argv, cwd=cwd, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout[-4000:]
    return done.stdout


def clone_of_the_working_tree(folder):
    origin, checkout = folder / "origin.git", folder / "checkout"
    git = [
        "git",
        f"--git-dir={origin}",
        f"--work-tree={REPO}",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test",
    ]
    tool("git", "init", "--quiet", "--bare", origin)
    tool(*git, "add", "--all", cwd=REPO)
    tool(*git, "commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message", "Test")
    tool("git", "clone", "--quiet", origin.as_uri(), checkout)
    shutil.rmtree(origin)
    return checkout


def check_installation(stack, prefix, page_suffix, zsh_folder):
    for path in (
        f"man/man1/coppice.1{page_suffix}",
        f"man/man1/coppice-up.1{page_suffix}",
        "bash-completion/completions/coppice",
        f"zsh/{zsh_folder}/_coppice",
        "fish/vendor_completions.d/coppice.fish",
        "doc/coppice/docs/commands.md",
    ):
        assert (prefix / "share" / path).stat().st_size > 0
    assert sorted(os.listdir(prefix / "bin")) == ["coppice", "coppice-top", "coppice-web"]
    (schema,) = (prefix / "share/coppice").glob("*.json")
    assert schema.read_text() == stack.run("schema", program=[prefix / "bin/coppice"]).out

    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "COPPICE_STATE_DIR": None}
    demo = stack.run(program=[prefix / "share/coppice/examples/demo/show"], env=env)
    healed = demo.out.partition("# Healed")[2]
    assert re.search(r"\bdb\s.*running", healed) and re.search(r"\bproxy\s.*running", healed)


def test_the_demo_runs_from_a_package_and_from_a_clone(stack):
    checkout = clone_of_the_working_tree(stack.scratch)
    prefix, unpacked = stack.scratch / "a prefix", stack.scratch / "unpacked"
    tool("cmake", "-S", ".", "-B", "build", "-DBUILD_TESTING=OFF", cwd=checkout)
    tool("cmake", "--build", "build", "--parallel", str(os.cpu_count()), cwd=checkout)
    tool("cmake", "--install", "build", "--prefix", prefix, cwd=checkout)
    tool("env", "DEBEMAIL=Test <test@example.org>", "cpack", "-B", stack.scratch, cwd=checkout / "build")
    shutil.rmtree(checkout)
    check_installation(stack, prefix, "", "site-functions")
    shutil.rmtree(prefix)

    (package,) = stack.scratch.glob("coppice_*.deb")
    tool("dpkg-deb", "--extract", package, unpacked)
    check_installation(stack, unpacked / "usr", ".gz", "vendor-completions")

    # The dependencies are exactly the packages of the libraries that the programs name.
    depends = {each.split()[0] for each in tool("dpkg-deb", "--field", package, "Depends").split(",")}
    needed = re.findall(r"NEEDED\s+(\S+)", tool("objdump", "-p", *(unpacked / "usr/bin").iterdir()))
    owners = tool("dpkg-query", "--search", *(f"*/lib/*-linux-gnu*/{library}" for library in set(needed)))
    assert depends == {line.partition(":")[0] for line in owners.splitlines()}

    assert (unpacked / "usr/lib/systemd/system/coppice@.service").is_file()
    tool("lintian", "--fail-on=error,warning", package)

    # Each library that the build needs is either loaded at run time or has its notice in the package.
    build_packages = re.search(r"build_packages=\((.*?)\)", (REPO / "dev").read_text(), re.S)[1].split()
    loaded = {"libc6-dev", "libncurses-dev", "libmicrohttpd-dev"}
    notices = (unpacked / "usr/share/doc/coppice/copyright").read_text()
    for library in {name for name in build_packages if name.endswith("-dev")} - loaded:
        assert Path(f"/usr/share/doc/{library}/copyright").read_text() in notices, library


@pytest.mark.parametrize(
    "module, version, oldest", [("igraph", "0.9.10", "0.10"), ("libuv", "1.43.0", "1.44")]
)
def test_cmake_refuses_an_old_library_by_name(stack, module, version, oldest):
    description = f"prefix=/old\nName: {module}\nDescription: Old\nVersion: {version}\n"
    stack.write(description, f"lib/pkgconfig/{module}.pc")
    configure = ["cmake", "-S", REPO, "-B", "build", f"-DCMAKE_PREFIX_PATH={stack.dir}"]
    error = " ".join(stack.run(program=configure, code=1).err.split())
    assert f"coppice needs {module} {oldest} or later, but /old has {version}" in error
