// Bringing a store to today's layout; schema.h says what that takes.
#pragma once

#include "traces/store.h"

// Each takes the store's `version`, which is 0 for an empty file.
bool store_is_current(Store *store, int64_t version, bool *is_current, Diag *diag);

// Call it inside a transaction, so that the store is upgraded wholly or not at all.
bool store_upgrade(Store *store, int64_t version, Diag *diag);
