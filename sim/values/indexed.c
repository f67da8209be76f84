#include "sim/values/indexed.h"

static bool choose_row(const BoundInstr *move, int64_t plane, int64_t position, ChosenRow *chosen)
{
    const Indexing *indexing = &move->instr->indexing;
    const int64_t block_rows = indexing->block_rows, range_rows = indexing->range_rows;
    *chosen = (ChosenRow){.row = ROW_SKIPPED};
    if (move->instr->skip_negative &&
        view_integer(&move->src[INDEX_SOURCE], plane, 0, position) < 0)
        return true;
    const int64_t limit = block_rows ? indexing->table_entries * block_rows : range_rows;
    const int64_t index = bound_index(move, INDEX_SOURCE, plane, 0, position, limit);
    if (index < 0)
        return false;
    if (!block_rows) {
        chosen->row = (int32_t)index;
        return true;
    }
    const int64_t entry = index / block_rows;
    const int64_t block = view_integer(&move->src[TABLE_SOURCE], plane, 0, entry);
    if (block < 0 || block >= range_rows || block * block_rows + index % block_rows >= range_rows) {
        *move->fault =
            (IndexFault){true, TABLE_SOURCE, plane, 0, entry, block, range_rows, block_rows};
        return false;
    }
    *chosen = (ChosenRow){(int32_t)(block * block_rows + index % block_rows), (uint32_t)entry};
    return true;
}

bool choose_rows(const BoundInstr *move, ChosenRow *rows)
{
    for (int64_t plane = 0; plane < move->extent.planes; plane++)
        for (int64_t position = 0; position < move->extent.rows; position++)
            if (!choose_row(move, plane, position, rows++))
                return false;
    return true;
}
