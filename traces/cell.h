// One cell of the store, and tables of them.
#pragma once

#include "base/text.h"

typedef enum { CELL_NULL, CELL_INTEGER, CELL_REAL, CELL_TEXT, CELL_BLOB } CellKind;

// Zero-initialised, it is null. It borrows its text or bytes.
typedef struct {
    CellKind kind;
    union {
        int64_t integer;
        double real;
        struct {
            const char *text; // of a blob too
            size_t size_bytes;
        };
    };
} Cell;

#define NULL_CELL ((Cell){.kind = CELL_NULL})

static inline Cell integer_cell(int64_t integer)
{
    return (Cell){.kind = CELL_INTEGER, .integer = integer};
}

static inline Cell real_cell(double real)
{
    return (Cell){.kind = CELL_REAL, .real = real};
}

// The cell is null if `text` is NULL.
static inline Cell text_cell(const char *text)
{
    return text ? (Cell){.kind = CELL_TEXT, .text = text, .size_bytes = strlen(text)} : NULL_CELL;
}

static inline Cell blob_cell(const void *bytes, size_t size_bytes)
{
    return bytes ? (Cell){.kind = CELL_BLOB, .text = bytes, .size_bytes = size_bytes} : NULL_CELL;
}

// The cell is null where the ratio means nothing.
static inline Cell ratio_cell(double part, double whole)
{
    return whole > 0 ? real_cell(part / whole) : NULL_CELL;
}

static inline bool cell_is_number(Cell cell)
{
    return cell.kind == CELL_INTEGER || cell.kind == CELL_REAL;
}

// These read a number of either kind, and give 0 for anything else.
int64_t cell_integer(Cell cell);
double cell_real(Cell cell);

// Returns "" unless the cell is text.
const char *cell_text(Cell cell);

// Appends the cell in full precision, or nothing if it is null.
void cell_print(Text *text, Cell cell);

typedef struct {
    const Cell *items;
    size_t count;
} Cells;

#define CELLS(...) ((Cells){(const Cell[]){__VA_ARGS__}, COUNT_OF(((Cell[]){__VA_ARGS__}))})
#define NO_CELLS ((Cells){0})

// Named columns and rows of cells. Zero-initialise it. It owns its names and text.
typedef struct {
    VEC(const char *) columns;
    VEC(struct TableRow) rows;
    Arena arena;
} Table;

// Finds the column of that name, or adds it. In the rows that are there already, its cells are
// null.
size_t table_column(Table *table, const char *name);
size_t table_add_row(Table *table);
void table_set(Table *table, size_t row, const char *column, Cell cell);

// These give null if there is no such row or column.
Cell table_at(const Table *table, size_t row, size_t column);
Cell table_get(const Table *table, size_t row, const char *column);

// The column must exist, so that a misspelt or renamed one cannot pass for a figure of 0.
Cell table_field(const Table *table, size_t row, const char *column);

void table_free(Table *table);
