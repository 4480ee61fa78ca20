"""More sessions than a test has the time to run."""

import sqlite3
from contextlib import closing

_COPIED = """environment, workflow, incarnation, started_by, status, snapshot,
    inbox_total, steps, epoch, cost"""
_COPY = f"""
WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < :count)
INSERT INTO sessions (id, key, created_at, updated_at, version, {_COPIED})
SELECT printf('ses_%032x', n), 'order-' || n, created_at - n * 500, updated_at, version, {_COPIED}
FROM copies, sessions WHERE id = :id
"""
_COPY_EVENTS = """
INSERT INTO events (session, seq, type, data)
SELECT sessions.id, seq, type, data FROM sessions, events
WHERE events.session = :id AND sessions.id != :id
"""


def fill_with_sessions(api, data, count):
    """Copies one finished session in the SQLite file. The newest has the key `order-1`."""
    values = {"id": api.run()["id"], "count": count}
    with closing(sqlite3.connect(data / "hookline.db", timeout=30)) as database, database:
        database.execute(_COPY, values)
        database.execute(_COPY_EVENTS, values)
