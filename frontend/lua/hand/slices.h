// The operands of instruction-level Lua come from buffer, slice and overlay.
#pragma once

#include "isa/program.h"

#include <lua.h>

// A slice is some elements of a tensor or of a core's buffer.
typedef struct {
    Space space;
    DType dtype;
    bool nz;         // if so, the last two strides are of a row and of a strip
    uint32_t owner;  // holds its routine's serial, or 0 outside any routine
    uint32_t source; // in GM, numbers the routine's argument, or outside a routine the tensor
    int64_t address;
    Shape shape;
    int64_t stride_bytes[MAX_RANK];
} Slice;

// Reads a slice, or the whole of a tensor. It must belong where it is used: in the open routine, or
// outside any.
Slice arg_slice(lua_State *lua, int index, const char *what);
void push_slice(lua_State *lua, const Slice *slice);
void open_slice_vocabulary(lua_State *lua);
