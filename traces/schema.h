// The store's layout, and its versions.
//
// The files in traces/sql/ give today's layout. To add a table, column, view or index, add it
// there, and to add a metric, add its row in metrics.c: a store gains whatever it lacks when it is
// opened, and its old rows hold null or the column's default. Anything else, such as filling a new
// column from old ones, goes in upgrade_N.sql, which runs after that on a store older than N.
//
// The first change after a release raises STORE_VERSION, so that the released cubesim refuses a
// store that it might damage. tests/fixtures keeps a store of each released version.
#pragma once

#include "base/text.h"

enum {
    STORE_APPLICATION_ID = 0x43554245, // "CUBE"
    STORE_VERSION = 2,
};

// Appends the SQL that lays out an empty store.
void schema_layout_sql(Text *sql);

// Returns the script that brings the data of version `version` - 1 to `version`.
const char *schema_upgrade_sql(int64_t version);
