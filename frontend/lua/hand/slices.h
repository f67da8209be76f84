// The operands of instruction-level Lua come from buffer, slice and overlay.
#pragma once

#include "isa/program.h"

#include <lua.h>

// Some elements of a tensor or of a core's buffer.
typedef struct {
    Space space;
    DType dtype;
    bool nz;         // then the last two strides are of a row and of a strip
    uint32_t owner;  // the serial of the routine that it belongs to, or 0 outside any
    uint32_t source; // in GM: the routine's argument, or outside any the tensor
    int64_t address;
    Shape shape;
    int64_t stride_bytes[MAX_RANK];
} Slice;

// A slice, or the whole of a tensor. It must belong where it is used: in the open routine, or
// outside any.
Slice arg_slice(lua_State *lua, int index, const char *what);
void push_slice(lua_State *lua, const Slice *slice);
void open_slice_vocabulary(lua_State *lua);
