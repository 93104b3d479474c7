"""GET /people lists the fields that the schema names. POST /login checks a name and a password."""

import hmac
import json
import os
import sqlite3
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

from generated.person import FIELDS
from people import DATABASE, hash_password

database = sqlite3.connect(DATABASE)
database.row_factory = sqlite3.Row


class Handler(BaseHTTPRequestHandler):
    def answer(self, status: int, body: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self) -> None:
        if self.path != "/people":
            return self.answer(404, {"error": "not found"})
        rows = map(dict, database.execute("SELECT name, email, role FROM people"))
        self.answer(200, [{field: row.get(field) for field in FIELDS} for row in rows])

    def do_POST(self) -> None:
        if self.path != "/login":
            return self.answer(404, {"error": "not found"})
        form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
        row = database.execute("SELECT * FROM people WHERE name = ?", [form.get("name")]).fetchone()
        if row and hmac.compare_digest(row["hash"], hash_password(form.get("password", ""), row["salt"])):
            return self.answer(200, {"role": row["role"]})
        self.answer(403, {"error": "wrong name or password"})

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        if self.command != "GET":  # The health check would fill the log.
            super().log_request(code, size)


HTTPServer(("127.0.0.1", int(os.environ["COPPICE_PORT_API"])), Handler).serve_forever()
