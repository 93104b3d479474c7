"""Tests the running API. Use `coppice run tests`, which starts it if need be, and sets API_URL."""

import json
import os
import unittest
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener


def call(path: str, form: bytes | None = None) -> object:
    with build_opener(ProxyHandler({})).open(os.environ["API_URL"] + path, form) as response:
        return json.load(response)


class Api(unittest.TestCase):
    def test_people_are_listed(self) -> None:
        self.assertIn("admin1@example.org", str(call("/people")))

    def test_the_right_password(self) -> None:
        self.assertEqual(call("/login", b"name=admin1&password=admin1-password"), {"role": "admin"})

    def test_a_wrong_password(self) -> None:
        with self.assertRaisesRegex(HTTPError, "403"):
            call("/login", b"name=admin1&password=wrong")
