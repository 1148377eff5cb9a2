-- Times are milliseconds since 1970. A ticket's key is 'KAN-' and its id.

CREATE TABLE tickets (
    id          INTEGER PRIMARY KEY,
    item        TEXT,
    title       TEXT NOT NULL,
    description TEXT NOT NULL,
    lane        TEXT NOT NULL,
    labels      TEXT NOT NULL, -- a JSON array
    assignee    TEXT,
    parent      INTEGER REFERENCES tickets (id) DEFERRABLE INITIALLY DEFERRED,
    project     TEXT,
    release     TEXT,
    position    INTEGER NOT NULL, -- one order for the whole board
    deleted     INTEGER NOT NULL,
    revision    INTEGER NOT NULL,
    created     INTEGER NOT NULL,
    updated     INTEGER NOT NULL
) STRICT;
CREATE INDEX tickets_by_parent ON tickets (parent, position);
CREATE INDEX tickets_by_position ON tickets (position);

CREATE TABLE comments (
    id        INTEGER PRIMARY KEY,
    ticket    INTEGER NOT NULL REFERENCES tickets (id),
    author    TEXT NOT NULL,
    body      TEXT NOT NULL,
    automatic INTEGER NOT NULL,
    created   INTEGER NOT NULL
) STRICT;
CREATE INDEX comments_by_ticket ON comments (ticket);

CREATE TABLE state (
    scope   TEXT NOT NULL, -- the run's key, then '/' and each child's name
    key     TEXT NOT NULL,
    value   TEXT NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (scope, key)
) STRICT;

CREATE TABLE events (
    id     INTEGER PRIMARY KEY,
    at     INTEGER NOT NULL,
    run    INTEGER,
    ticket INTEGER,
    role   TEXT,
    kind   TEXT NOT NULL,
    data   TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_run ON events (run);
CREATE INDEX events_by_ticket ON events (ticket);

CREATE TABLE spend (
    run           INTEGER,
    ticket        INTEGER,
    input_tokens  INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    usd           REAL NOT NULL,
    complete      INTEGER NOT NULL
) STRICT;
CREATE INDEX spend_by_run ON spend (run);
CREATE INDEX spend_by_ticket ON spend (ticket);

-- What the host keeps about a run. Unlike the run's ticket, nobody can edit it:
-- it names the programs that a resume starts and the branches that may move.
CREATE TABLE runs (
    ticket         INTEGER PRIMARY KEY REFERENCES tickets (id),
    launch         TEXT NOT NULL,
    slug           TEXT,
    epoch          INTEGER NOT NULL, -- counts owners; an older owner's writes are refused
    stop_requested INTEGER NOT NULL DEFAULT 0,
    question       TEXT,
    answer         TEXT,
    report         TEXT
) STRICT;

CREATE TABLE replans (
    id   INTEGER PRIMARY KEY,
    run  INTEGER NOT NULL REFERENCES runs (ticket),
    text TEXT NOT NULL
) STRICT;
