// One cell of the store, and tables of them.
#pragma once

#include "base/text.h"

typedef enum { VALUE_NULL, VALUE_INTEGER, VALUE_REAL, VALUE_TEXT, VALUE_BLOB } ValueKind;

// Zero-initialised, it is null. It borrows its text or bytes.
typedef struct {
    ValueKind kind;
    union {
        int64_t integer;
        double real;
        struct {
            const char *text; // of a blob too
            size_t size_bytes;
        };
    };
} Value;

#define NULL_VALUE ((Value){.kind = VALUE_NULL})

static inline Value integer_value(int64_t integer)
{
    return (Value){.kind = VALUE_INTEGER, .integer = integer};
}

static inline Value real_value(double real)
{
    return (Value){.kind = VALUE_REAL, .real = real};
}

// Null if `text` is NULL.
static inline Value text_value(const char *text)
{
    return text ? (Value){.kind = VALUE_TEXT, .text = text, .size_bytes = strlen(text)}
                : NULL_VALUE;
}

static inline Value blob_value(const void *bytes, size_t size_bytes)
{
    return bytes ? (Value){.kind = VALUE_BLOB, .text = bytes, .size_bytes = size_bytes}
                 : NULL_VALUE;
}

// Null where the ratio means nothing.
static inline Value ratio_value(double part, double whole)
{
    return whole > 0 ? real_value(part / whole) : NULL_VALUE;
}

// A number of either kind; 0 for anything else.
int64_t value_integer(Value cell);
double value_real(Value cell);

// "" unless it is text.
const char *value_text(Value cell);

// Appends it in full precision; nothing if it is null.
void value_print(Text *text, Value cell);

typedef struct {
    const Value *items;
    size_t count;
} Values;

#define VALUES(...) ((Values){(const Value[]){__VA_ARGS__}, COUNT_OF(((Value[]){__VA_ARGS__}))})
#define NO_VALUES ((Values){0})

// Named columns and rows of cells. Zero-initialise it. It owns its names and text.
typedef struct {
    VEC(const char *) columns;
    VEC(struct TableRow) rows;
    Arena arena;
} Table;

// The column of that name, added if absent. Columns may be added after rows: their cells are null.
size_t table_column(Table *table, const char *name);
size_t table_add_row(Table *table);
void table_set(Table *table, size_t row, const char *column, Value cell);

// Null if there is no such row or column.
Value table_at(const Table *table, size_t row, size_t column);
Value table_get(const Table *table, size_t row, const char *column);

void table_free(Table *table);
