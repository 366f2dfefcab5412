-- What the garbage collector said of the collection in which a snapshot's heap was walked. NULL is what it did not say.
CREATE TABLE ledger (
    snapshot INTEGER PRIMARY KEY REFERENCES snapshot ON DELETE CASCADE,
    collection INTEGER NOT NULL,    -- its number
    heap_bytes_before INTEGER,
    heap_bytes INTEGER,             -- all generations, free space included
    free_bytes INTEGER,
    committed_bytes_before INTEGER, -- of the same moment as the snapshot's rss_bytes
    committed_bytes INTEGER,
    pinned_objects INTEGER,
    handles INTEGER,
    sync_blocks INTEGER,
    finalizable_objects INTEGER,
    settings TEXT NOT NULL          -- a JSON object
);

CREATE TABLE ledger_generation (
    snapshot INTEGER NOT NULL REFERENCES snapshot ON DELETE CASCADE,
    generation INTEGER NOT NULL,
    name TEXT NOT NULL,             -- gen0, gen1, gen2, loh, poh; frozen is outside the collector's heap
    bytes INTEGER,
    free_bytes INTEGER,
    PRIMARY KEY (snapshot, generation)
) WITHOUT ROWID;

-- The next two are filled by collect --generations.
CREATE TABLE generation_range (
    snapshot INTEGER NOT NULL REFERENCES snapshot ON DELETE CASCADE,
    generation INTEGER NOT NULL,
    address INTEGER NOT NULL,
    used_bytes INTEGER NOT NULL,
    reserved_bytes INTEGER NOT NULL
);
CREATE INDEX generation_range_by_snapshot ON generation_range (snapshot, generation);

CREATE TABLE generation_total (
    snapshot INTEGER NOT NULL REFERENCES snapshot ON DELETE CASCADE,
    generation INTEGER NOT NULL,
    slot INTEGER NOT NULL,          -- as in type_total
    count INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (snapshot, generation, slot)
) WITHOUT ROWID;

-- One run of the command gc. It grows while it runs, so what came before a crash is kept.
CREATE TABLE recording (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid INTEGER NOT NULL,
    time_ms INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL DEFAULT 0,
    running INTEGER NOT NULL DEFAULT 1,
    ended_by TEXT,                  -- why it is shorter than was asked
    bytes INTEGER NOT NULL DEFAULT 0, -- about what it takes in the store
    allocations INTEGER NOT NULL,
    detail INTEGER NOT NULL,
    pid INTEGER,                    -- these are as in process, whose rows go with their last snapshot
    name TEXT NOT NULL,
    command TEXT,
    runtime TEXT,
    unit TEXT,
    container TEXT
);

-- Its events (proto/gc_log.h), from which every answer about it is worked out.
CREATE TABLE recording_chunk (
    recording INTEGER NOT NULL REFERENCES recording ON DELETE CASCADE,
    id INTEGER PRIMARY KEY,
    bytes BLOB NOT NULL
);
CREATE INDEX recording_chunk_by_recording ON recording_chunk (recording);

-- Its collections' totals, for SQL.
CREATE TABLE recorded_collection (
    recording INTEGER NOT NULL REFERENCES recording ON DELETE CASCADE,
    number INTEGER NOT NULL,
    offset_ms REAL NOT NULL,        -- since the recording began
    generation INTEGER,
    reason TEXT NOT NULL,
    kind TEXT NOT NULL,
    pause_ms REAL,
    bytes_before INTEGER,
    bytes_after INTEGER,
    free_bytes_after INTEGER,
    promoted_bytes INTEGER,
    ours INTEGER NOT NULL,          -- a snapshot forced it
    PRIMARY KEY (recording, number)
) WITHOUT ROWID;
