-- What holds the rules back from a running process, so that it outlasts the daemon. Times count from the boot, as
-- they must not move with the wall clock.
CREATE TABLE watch (
    pid INTEGER NOT NULL,
    start_ticks INTEGER NOT NULL,
    boot_id TEXT NOT NULL,
    attempted_ms REAL NOT NULL,
    owed_pause_ms REAL NOT NULL,
    failures INTEGER NOT NULL,
    luck REAL NOT NULL,
    PRIMARY KEY (pid, start_ticks, boot_id)
) WITHOUT ROWID;
