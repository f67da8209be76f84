#include "base/tensor/tensor_order.h"

#include "base/arith.h"

typedef enum { TO_DEVICE, FROM_DEVICE } Direction;

static inline void copy_piece(uint8_t *device, uint8_t *flat, int64_t size_bytes,
                              Direction direction)
{
    uint8_t *to = direction == TO_DEVICE ? device : flat;
    const uint8_t *from = direction == TO_DEVICE ? flat : device;
    if (size_bytes == BLOCK_BYTES) // a constant size is copied inline
        memcpy(to, from, BLOCK_BYTES);
    else
        memcpy(to, from, (size_t)size_bytes);
}

// Goes a band of rows at a time and strip by strip, since one row alone would touch half a cache
// line in each strip.
static void copy_nz(const HostTensor *tensor, int64_t first, int64_t count, uint8_t *flat,
                    Direction direction)
{
    const NzGeometry nz = nz_geometry(&tensor->type);
    const int64_t size = dtype_bytes(tensor->type.dtype), row_bytes = nz.cols * size;
    while (count > 0) {
        const int64_t col = first % nz.cols, row = first / nz.cols % nz.rows;
        const int64_t cols = min_i64(count, nz.cols - col);
        const int64_t rows =
            cols < nz.cols ? 1 : min_i64(min_i64(count / cols, nz.rows - row), 4L * FRACTAL_ROWS);
        uint8_t *band = tensor->bytes + first / nz.cols / nz.rows * nz.matrix_bytes;
        band += row * BLOCK_BYTES;
        for (int64_t at = col * size, end = (col + cols) * size; at < end;) {
            const int64_t piece_bytes = min_i64(BLOCK_BYTES - at % BLOCK_BYTES, end - at);
            uint8_t *strip = band + at / BLOCK_BYTES * nz.strip_bytes + at % BLOCK_BYTES;
            for (int64_t r = 0; r < rows; r++)
                copy_piece(strip + r * BLOCK_BYTES, flat + r * row_bytes + at - col * size,
                           piece_bytes, direction);
            at += piece_bytes;
        }
        first += rows * cols;
        count -= rows * cols;
        flat += rows * cols * size;
    }
}

static void copy_elements(const HostTensor *tensor, int64_t first, int64_t count, uint8_t *flat,
                          Direction direction)
{
    const int64_t size = dtype_bytes(tensor->type.dtype);
    if (tensor->type.layout == LAYOUT_ND)
        copy_piece(tensor->bytes + first * size, flat, count * size, direction);
    else
        copy_nz(tensor, first, count, flat, direction);
}

void tensor_write_elements(HostTensor *tensor, int64_t first, int64_t count, const void *elements)
{
    copy_elements(tensor, first, count, (uint8_t *)elements, TO_DEVICE);
}

void tensor_read_elements(const HostTensor *tensor, int64_t first, int64_t count, void *elements)
{
    copy_elements(tensor, first, count, elements, FROM_DEVICE);
}
