-- Who may read a row follows from its table's shape (store/access.c): a `uid` column names its owner, and a table
-- without one belongs to the owner of the row that its first column refers to.

-- One life of one process. An imported file has one to itself, with no boot id.
CREATE TABLE process (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid INTEGER NOT NULL,
    boot_id TEXT,
    pid INTEGER,
    start_ticks INTEGER,
    cookie TEXT,           -- the runtime's own id, which tells two programs under one pid apart
    started_ms INTEGER,    -- every time is in milliseconds since 1970
    name TEXT NOT NULL,    -- the entry assembly; with unit, container and host, what lasts across restarts
    command TEXT,          -- the executable's name, never its arguments
    runtime TEXT,
    unit TEXT,
    container TEXT,
    host TEXT,
    UNIQUE (pid, start_ticks, boot_id, cookie, uid)
);

-- A row is filled and published by one commit, after its chunks. A negative id is a file that one request is reading.
CREATE TABLE snapshot (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid INTEGER NOT NULL,
    process INTEGER NOT NULL REFERENCES process,
    published INTEGER NOT NULL DEFAULT 0,
    time_ms INTEGER,
    label TEXT,
    pinned INTEGER NOT NULL DEFAULT 0,
    objects INTEGER,
    refs INTEGER,
    bytes INTEGER,
    unnamed_types INTEGER,
    incomplete TEXT,       -- how an imported file's writer had cut or sampled it
    file TEXT,             -- the name of an imported file
    graph_bytes INTEGER,   -- NULL when there is no graph
    rss_bytes INTEGER,
    anonymous_bytes INTEGER,
    limit_bytes INTEGER,
    recipe TEXT,
    walks INTEGER,
    walk_ms REAL,          -- the pause in which the kept walk was made
    pause_ms REAL,         -- all pauses, failed attempts included
    predicted_pause_ms REAL,
    extra_bytes INTEGER,   -- how far the target's memory rose
    predicted_extra_bytes INTEGER
);
CREATE INDEX snapshot_by_process ON snapshot (process, time_ms);

CREATE TABLE chunk (
    snapshot INTEGER NOT NULL REFERENCES snapshot ON DELETE CASCADE,
    id INTEGER PRIMARY KEY,
    kind INTEGER NOT NULL,
    bytes BLOB NOT NULL
);
CREATE INDEX chunk_by_snapshot ON chunk (snapshot);

-- Modules and types stand once for a process, as its runtime gave them.
CREATE TABLE module (
    process INTEGER NOT NULL REFERENCES process ON DELETE CASCADE,
    id INTEGER PRIMARY KEY,
    runtime_id INTEGER NOT NULL,
    path TEXT NOT NULL,
    file TEXT NOT NULL,
    flags INTEGER NOT NULL,
    build_id BLOB NOT NULL,
    assembly INTEGER REFERENCES assembly,
    unread TEXT                 -- why it has no assembly
);
CREATE INDEX module_by_runtime_id ON module (process, runtime_id);

CREATE TABLE type (
    process INTEGER NOT NULL REFERENCES process ON DELETE CASCADE,
    id INTEGER PRIMARY KEY,
    runtime_id INTEGER NOT NULL,
    module INTEGER,
    token INTEGER NOT NULL,
    flags INTEGER NOT NULL,
    element_type INTEGER NOT NULL,
    arguments BLOB NOT NULL,    -- runtime ids, 8 bytes each
    runtime_name TEXT NOT NULL, -- '' if the runtime did not name it
    name TEXT NOT NULL,         -- its C# spelling, by which snapshots are compared
    source_name TEXT,           -- with what the assembly's metadata adds
    is_spelled INTEGER NOT NULL DEFAULT 0 -- a source name has been looked for
);
CREATE INDEX type_by_runtime_id ON type (process, runtime_id);

-- A slot is the index by which a snapshot's graph and type table know the module or type.
CREATE TABLE snapshot_module (
    snapshot INTEGER NOT NULL REFERENCES snapshot ON DELETE CASCADE,
    slot INTEGER NOT NULL,
    module INTEGER NOT NULL,
    load_order INTEGER NOT NULL, -- from 1; 0 if the runtime did not list it
    PRIMARY KEY (snapshot, slot)
) WITHOUT ROWID;

CREATE TABLE type_total (
    snapshot INTEGER NOT NULL REFERENCES snapshot ON DELETE CASCADE,
    slot INTEGER NOT NULL,
    type INTEGER NOT NULL,
    count INTEGER NOT NULL,     -- 0 for a type that is only another's argument
    bytes INTEGER NOT NULL,
    retained_bytes INTEGER,
    PRIMARY KEY (snapshot, slot)
) WITHOUT ROWID;

-- Recent collections that stored nothing.
CREATE TABLE failure (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid INTEGER NOT NULL,
    time_ms INTEGER NOT NULL,
    pid INTEGER,
    process TEXT,
    refused INTEGER NOT NULL,
    pause_ms REAL NOT NULL,
    message TEXT NOT NULL
);
