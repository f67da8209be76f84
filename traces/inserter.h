// Adds rows to one table, cell by named cell. Every row must name the same cells in the same order:
// the first makes the statement, and the rest only bind.
#pragma once

#include "traces/counters.h"
#include "traces/store.h"

typedef struct {
    Store *store;
    Diag *diag;
    int64_t run_id; // of every row, if not 0
    Text sql;
    VEC(Cell) cells;
    Query query;
    bool is_prepared;

    // A long table's rows of numbers go in several at a time.
    size_t row_count, column_count;
    VEC(Cell) waiting;
    Query batch;
} Inserter;

// A row whose primary key is there already is left out.
Inserter inserter_open(Store *store, const char *table, int64_t run_id, Diag *diag);

// Text must last until the row ends.
void insert_cell(Inserter *inserter, const char *column, Cell cell);
void insert_integer(Inserter *inserter, const char *column, int64_t integer);
void insert_text(Inserter *inserter, const char *column, const char *text);
void insert_index(Inserter *inserter, const char *column, uint32_t index); // NO_INDEX is null
ColumnSink inserter_sink(Inserter *inserter);

void inserter_end_row(Inserter *inserter);

// Returns whether every row went in.
bool inserter_close(Inserter *inserter);
