"""Answers with a row of the database, and with which release, secret and instance have served it."""

import hashlib
import json
import os
from contextlib import closing
from pathlib import Path
from wsgiref.types import StartResponse, WSGIEnvironment

import psycopg2

FACTS = {
    "release": Path.cwd().name,
    "secret": hashlib.sha256(os.environ["SECRET"].encode()).hexdigest()[:8],
    "instance": os.environ["COPPICE_INSTANCE"],
}


def app(environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
    with closing(psycopg2.connect("")) as db, db.cursor() as cursor:
        cursor.execute("SELECT english FROM greetings")
        (greeting,) = cursor.fetchall()[0]
    start_response("200 OK", [("Content-Type", "application/json")])
    return [json.dumps({"greeting": greeting, **FACTS}).encode() + b"\n"]
