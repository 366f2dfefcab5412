-- What was read of an assembly's metadata. It stands once for an owner, however many processes loaded it.
CREATE TABLE assembly (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid INTEGER NOT NULL,
    build_id BLOB NOT NULL,
    stamp TEXT NOT NULL, -- of the file that was last found to hold it: device, inode, size and time of change
    digest BLOB NOT NULL -- heap/assembly.h, compressed
);
CREATE INDEX assembly_by_build ON assembly (build_id, uid);
CREATE INDEX module_by_assembly ON module (assembly);

CREATE TRIGGER forget_unused_assembly AFTER DELETE ON module BEGIN
    DELETE FROM assembly WHERE id = old.assembly AND NOT EXISTS (SELECT 1 FROM module WHERE assembly = old.assembly);
END;

