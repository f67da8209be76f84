// The store's layout, and its versions.
//
// A change that an older cubesim could not read, or that a newer one would miss, raises
// STORE_VERSION to N, edits the schema in traces/sql/ and adds upgrade_N.sql there, which brings a
// store of version N - 1 up to date. tests/fixtures keeps a store of each released version.
#pragma once

#include "base/text.h"

enum {
    STORE_APPLICATION_ID = 0x43554245, // "CUBE"
    STORE_VERSION = 1,
};

// Appends the SQL that brings a store of `version`, or an empty file for 0, to STORE_VERSION.
void schema_upgrade_sql(int64_t version, Text *sql);
