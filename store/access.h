/* The check that no query can forget.
 *
 * On a reader, each table and view is hidden behind a temporary view of the same name, which holds only the rows
 * that the store's `caller` may see. An authorizer refuses to read a table past its view, and to write.
 *  - A table with a `uid` column shows that user's rows.
 *  - A table whose first column refers to such a table shows the rows that belong to that user's.
 *  - Any other table is empty but for administrators, who see everything.
 * A row whose `published` column is 0 is shown to no one. The views have no rowid.
 * This binds our own queries. SQL that a user wrote must never run on a reader: SQLite may test a row against its
 * condition before the view's, and an error then quotes the row. */
#pragma once

#include "store/store.h"

void access_guard(struct store *store);
/* Drops what was remembered for the last caller. Each accepts NULL. */
void access_forget(struct access *access);
void access_free(struct access *access);
