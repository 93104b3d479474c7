from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("harness")

from harness import Stack  # noqa: E402


@pytest.fixture
def make_stack():
    """For a test that needs several stacks, or `make_stack(ordinary_user=True)`."""
    with ExitStack() as cleanup:
        yield lambda **options: cleanup.enter_context(Stack(**options))


@pytest.fixture
def stack(make_stack):
    return make_stack()


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    from web_browser import Browser  # only these tests need Selenium

    with Browser(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def page(browser, stack):
    yield browser
    browser.get("about:blank")
    browser.emulate()
    assert browser.complaints() == []


@pytest.fixture(params=["cgroup", "subreaper"])
def contained(request, stack):
    """A stack under each way of containing processes in turn."""
    if request.param == "subreaper":
        stack.env["COPPICE_CONTAINMENT"] = "subreaper"
    elif not stack.cgroup:
        pytest.skip("no writable cgroup v2")
    stack.containment = request.param
    return stack
