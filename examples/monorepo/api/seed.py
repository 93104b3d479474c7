"""Makes the database. It is slow, as hashing passwords is meant to be."""

import os
import sqlite3
from contextlib import closing

from people import DATABASE, hash_password

DATABASE.parent.mkdir(exist_ok=True)
DATABASE.unlink(missing_ok=True)
with closing(sqlite3.connect(DATABASE)) as database, database:
    database.execute("CREATE TABLE people (name, email, role, salt, hash)")
    for role in "admin", "editor", "reader":
        for name in f"{role}1", f"{role}2":
            salt = os.urandom(16)
            row = name, f"{name}@example.org", role, salt, hash_password(f"{name}-password", salt)
            database.execute("INSERT INTO people VALUES (?, ?, ?, ?, ?)", row)
