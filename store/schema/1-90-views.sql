
-- The views that users query (docs/sql.md). Their columns are never renamed or removed, and they use only what the
-- plain sqlite3 shell has.
CREATE VIEW snapshots AS
SELECT s.id, strftime('%Y-%m-%dT%H:%M:%SZ', s.time_ms / 1000, 'unixepoch') AS time, p.name AS process, p.pid,
    s.process AS process_id, p.runtime, s.label, s.objects, s.refs, s.bytes, s.rss_bytes, s.limit_bytes, s.pause_ms,
    s.unnamed_types, s.incomplete IS NULL AS complete, s.pinned, s.graph_bytes IS NOT NULL AS has_graph, s.file,
    p.host, p.unit, p.container
FROM snapshot s JOIN process p ON p.id = s.process WHERE s.published;

CREATE VIEW types AS
SELECT total.snapshot, total.slot AS type_id, CAST(coalesce(t.source_name, t.name) AS TEXT) AS name, m.file AS module,
    total.count, total.bytes, total.retained_bytes
FROM type_total total JOIN type t ON t.id = total.type LEFT JOIN module m ON m.id = t.module WHERE total.count;

CREATE VIEW holders AS
SELECT h.snapshot, h.id, h.parent, h.key,
    CAST(CASE WHEN h.kind = 'others' THEN '(smaller holders)' WHEN h.kind = 'unreachable' THEN '(reached by no root)'
        WHEN h.root IS NOT NULL AND h.field IS NOT NULL THEN h.field ELSE coalesce(t.source_name, t.name) END AS TEXT)
        AS name,
    h.kind, CAST(coalesce(t.source_name, t.name) AS TEXT) AS type, h.field, h.root, h.count, h.own_bytes,
    h.retained_bytes
FROM holder h LEFT JOIN type t ON t.id = h.type;

CREATE VIEW collections AS
SELECT c.recording, r.name AS process, r.pid, c.number,
    strftime('%Y-%m-%dT%H:%M:%fZ', (r.time_ms + c.offset_ms) / 1000.0, 'unixepoch') AS time, c.generation, c.reason,
    c.kind, c.pause_ms, c.bytes_before, c.bytes_after, c.free_bytes_after, c.promoted_bytes, c.ours AS forced_by_snapshot
FROM recorded_collection c JOIN recording r ON r.id = c.recording;
