"""Real servers, run by the manual's recipes: each is started, crashed, healed and stopped gracefully."""

import re
import socket
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import yaml
from harness import DEADLINE, REPO, alive, wait_until

RECIPES = dict(re.findall(r"^\| ([^|]+) \| `(\{.*\})` \|", (REPO / "docs/recipes.md").read_text(), re.M))

# Each application logs "begun", waits for the file `finish`, logs "finished" and answers "done".
WSGI = """
    import os, time

    def app(environ, start_response):
        print("begun")
        while not os.path.exists("finish"):
            time.sleep(0.02)
        print("finished")
        start_response("200 OK", [])
        return [b"done"]
"""
RACK = """
    run(lambda do |env|
      puts "begun"
      sleep 0.02 until File.exist?("finish")
      puts "finished"
      [200, {}, ["done"]]
    end)
"""
NODE = """
    const server = require("http").createServer(async (request, response) => {
      console.log("begun");
      while (!require("fs").existsSync("finish")) await new Promise((wake) => setTimeout(wake, 20));
      console.log("finished");
      response.end("done");
    });
    process.on("SIGTERM", () => {
      console.log("draining");
      server.close(() => console.log("closed"));
    });
    server.listen(process.env.PORT, "127.0.0.1");
"""
ASYNCIO = r"""
    import asyncio, os, signal, sys

    async def main():
        loop, stop, requests = asyncio.get_running_loop(), asyncio.Event(), []
        loop.add_signal_handler(signal.SIGTERM, stop.set)
        out, _ = await loop.connect_write_pipe(asyncio.Protocol, sys.stdout)

        async def serve(reader, writer):
            requests.append(asyncio.current_task())
            await reader.readuntil(b"\r\n\r\n")
            out.write(b"begun\n")
            while not os.path.exists("finish"):
                # Unread output is what a readable pipe would take for a hang-up.
                out.write(b"working\n")
                await asyncio.sleep(0.02)
            out.write(b"finished\n")
            writer.write(b"done")
            writer.close()

        await asyncio.start_server(serve, "127.0.0.1", os.environ["PORT"])
        out.write(b"listening\n")
        await stop.wait()
        out.write(b"draining\n")
        await asyncio.gather(*requests)
        out.write(b"closed\n")

    asyncio.run(main())
"""
NGINX = """
    pid nginx.pid;
    error_log stderr notice;
    events {}
    http {
        access_log /dev/stdout;
        client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
        uwsgi_temp_path temp; scgi_temp_path temp;
        server { listen 127.0.0.1:@PORT@; return 200 done; }
    }
"""
GET = b"GET / HTTP/1.0\r\n\r\n"


@dataclass
class Program:
    last_words: str
    files: dict = field(default_factory=dict)
    request: bytes = GET
    answer: bytes = b"done"
    draining: str = ""  # What it logs on the stop signal, if it then finishes a request.
    setup: tuple = ()


MEMCACHED = Program("Exiting normally", request=b"version\r\n", answer=b"VERSION")
PROGRAMS = {
    "gunicorn": Program("Shutting down: Master", {"app.py": WSGI}, draining="Handling signal: term"),
    "Puma": Program("finished", {"config.ru": RACK}, draining="Gracefully stopping"),
    "npm": Program(
        "closed",
        {"server.js": NODE, "package.json": '{"scripts": {"start": "node server.js"}}'},
        draining="draining",
    ),
    "asyncio": Program("closed", {"server.py": ASYNCIO}, draining="draining"),
    "memcached": MEMCACHED,
    "memcached as a daemon": MEMCACHED,
    "PostgreSQL": Program(
        "database system is shut down",
        request=bytes.fromhex("0000000804d2162f"),  # Whether it speaks TLS.
        answer=b"N",
        setup=("initdb", "--no-sync", "--no-locale", "--auth=trust", "data"),
    ),
    "Redis": Program("ready to exit, bye bye", request=b"PING\r\n", answer=b"+PONG"),
    "nginx": Program("gracefully shutting down", {"nginx.conf": NGINX}),
}


def ask(port, program):
    client = socket.create_connection(("127.0.0.1", port), DEADLINE)
    client.sendall(program.request)
    return client


def expect_answer(client, program):
    with client:
        received = b""
        while program.answer not in received:
            more = client.recv(4096)
            assert more, f"the connection ended after {received}"
            received += more


def test_every_recipe_is_run():
    assert list(RECIPES) == list(PROGRAMS)


@pytest.mark.parametrize("name", PROGRAMS)
def test_recipe(make_stack, name):
    stack, program = make_stack(ordinary_user=True), PROGRAMS[name]
    port = stack.free_port()
    folders = [
        "/usr/bin",
        "/usr/sbin",
        *map(str, Path("/usr/lib/postgresql").glob("*/bin")),
        stack.env["PATH"],
    ]
    stack.env.update(PORT=port, PATH=":".join(folders), npm_config_update_notifier="false")
    for file, text in program.files.items():
        stack.write(text.replace("@PORT@", str(port)), file)
    if program.setup:
        stack.run(program=program.setup)
    stack.define({"it": yaml.safe_load(RECIPES[name])})

    def count(words):
        return sum(words in line for line in stack.log("it"))

    stack.touch("finish")
    stack.up()
    expect_answer(ask(port, program), program)

    before = [process.pid for process in stack.processes() if process != stack.supervisor()]
    assert stack.crash("it") == {"it"}
    assert not any(map(alive, before))
    expect_answer(ask(port, program), program)

    if program.draining:
        stack.remove("finish")
        client = ask(port, program)
        wait_until(lambda: count("begun") == 3, "the request to begin")
        down = stack.spawn("down")
        wait_until(lambda: count(program.draining), "the stop signal")
        stack.touch("finish")
        expect_answer(client, program)
        down.finish()
        assert count("finished") == 3
    else:
        stack.run("down")
    assert count(program.last_words), stack.log("it")
    assert stack.events("warning") == []
    assert len(stack.events("started")) == 2
