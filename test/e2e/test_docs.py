"""The manual's examples are run, and its links are followed.

On a page, a block whose first line is `# NAME.EXTENSION` is saved as that file, and the commands of a
`console` block are run in order. Each must succeed and print the lines that follow it. There `…` stands for
any text, or alone for any lines; and times, durations and pids may differ.
"""

import re

import pytest
from harness import COPPICE, REPO, unshare, wait_until

RUN_PAGES = """
    getting-started supervision operating deploy development ci server container watching web migrating
""".split()
ONLY_LOOKS = re.compile(r"coppice (status|logs|events)\b")
VARIABLE = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z|\b(\d[\d.]*(ms|m|s))+\b|(?<=pid )\d+|(?<=running )\d+")


def plain(text):
    return "".join(VARIABLE.sub("#", " ".join(line.split())) + "\n" for line in text.splitlines() if line)


def matches(shown, printed):
    lines = plain(shown).splitlines(keepends=True)
    pattern = "".join(r"(.*\n)*?" if line == "…\n" else re.escape(line).replace("…", ".*") for line in lines)
    return re.fullmatch(pattern, plain(printed))


def run_example(stack, command, shown):
    def start():
        return stack.spawn(program=["sh", "-c", f"exec 2>&1; {command}"])

    if command.startswith("export "):
        name, _, value = command.removeprefix("export ").partition("=")
        stack.env[name] = stack.run(program=["sh", "-c", f"printf %s {value}"]).out
    elif command.endswith(" &"):
        command = f"exec {command.removesuffix('&')}"
        background = start()
        wait_until(lambda: matches(shown, background.out), f"{command} to print\n{shown}")
    elif ONLY_LOOKS.match(command):
        # A reader types more slowly than a stack settles.
        wait_until(lambda: matches(shown, start().finish().out), f"{command} to print\n{shown}")
    else:
        if "unshare" in command:
            unshare("--user", "--pid", "--fork")
        done = start().finish()
        assert matches(shown, done.out), f"the manual shows\n{shown}\nbut\n{done}"


@pytest.mark.parametrize("page", RUN_PAGES)
def test_the_examples_do_what_the_page_shows(stack, page):
    # Every machine can contain processes in this way.
    stack.env.update(COPPICE_CONTAINMENT="subreaper", no_proxy="127.0.0.1")
    text = (REPO / f"docs/{page}.md").read_text().replace("8080", str(stack.free_port()))
    assert "```console" in text
    if page == "development":
        stack.copy_example("monorepo")
        stack.env["PATH"] = f"{stack.binary.parent}:/usr/bin:/bin"
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if file := re.match(r"# ([\w.]+\.\w+)\n", block):
            stack.write(block, file[1])
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
                run_example(stack, command, shown)


def prose(page):
    return re.sub(r"^```.*?^```|`[^`\n]*`(?!\])", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """Those within the project, each as a path and an anchor."""
    found = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    patterns = "*.md", "docs/*.md", "specs/*.md", "examples/**/*.md", "test/**/*.md"
    broken = [
        f"{page.relative_to(REPO)}: {target.name}#{anchor}"
        for pattern in patterns
        for page in REPO.glob(pattern)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, "\n".join(broken)


def test_the_index_lists_every_page():
    index = REPO / "docs/README.md"
    pages = {*REPO.glob("docs/*.md"), *REPO.glob("specs/*.md")} - {index}
    assert pages - {target for target, _ in links(index)} == set()


def test_the_page_of_commands_is_current():
    written = (COPPICE.parents[1] / "manual/commands.md").read_text()
    assert (REPO / "docs/commands.md").read_text() == written, "run ./dev docs"
