"""What the API and its seed share."""

import hashlib
from pathlib import Path

DATABASE = Path("data/people.db")


def hash_password(password: str, salt: bytes) -> bytes:
    return hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 600_000)
