
-- What is kept of a graph's dominator tree. It outlives the graph. A snapshot with no row is yet to be analysed.
CREATE TABLE analysis (
    snapshot INTEGER PRIMARY KEY REFERENCES snapshot ON DELETE CASCADE,
    failure TEXT,     -- why the last attempt failed; a command that needs the analysis tries again
    duration_ms REAL, -- of the worker's processor time, from decoding the graph on
    load_context_path TEXT, -- what keeps the most collectible load contexts, if there are several
    routes BLOB       -- heap/routes.h; NULL after a failure
);

-- The largest nodes of the dominator tree, merged by type. A holder's retained bytes are its own and its children's.
CREATE TABLE holder (
    snapshot INTEGER NOT NULL REFERENCES snapshot ON DELETE CASCADE,
    id INTEGER NOT NULL,               -- from 0, the largest first, but for the kind 'others'
    parent INTEGER CHECK (parent < id),
    key INTEGER NOT NULL,              -- the same in other snapshots; statics of one name and type share it
    kind TEXT NOT NULL,                -- 'owned', 'shared', or a group: 'others' or 'unreachable'
    type INTEGER,                      -- NULL for a group
    field TEXT,                        -- the static or the parent's field that refers to it, or the candidates
    root TEXT,                         -- the kind of root, if one refers to it
    weak_value INTEGER NOT NULL,       -- its parent is its key in a weak table
    route INTEGER,                     -- its index among the routes
    count INTEGER NOT NULL,
    own_bytes INTEGER NOT NULL,        -- with the arrays and nodes inside a collection
    retained_bytes INTEGER NOT NULL,
    sharers TEXT,                      -- JSON: [{name, references}]
    other_sharers INTEGER NOT NULL,
    PRIMARY KEY (snapshot, id)
) WITHOUT ROWID;
