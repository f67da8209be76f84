// Verified programs, kept so that a kernel that is launched again is not compiled again.
#pragma once

#include "traces/record.h"

#include <stdatomic.h>

// The cache and each run that uses a program hold it, and the last to let go frees it.
typedef struct {
    ShortText key;
    Program *program;
    LabelRecord *labels;
    int64_t use_count;
    atomic_int holders;
} CachedProgram;

// Zero-initialised, it is empty. It serves one thread, and drops the least recently used programs
// to stay within a few hundred megabytes.
typedef struct {
    VEC(CachedProgram *) entries; // The most recently used is last.
} ProgramCache;

// Equal keys give equal programs. Of the inputs, only those that shaped the program count.
ShortText program_key(RunOrigin origin, const Tensor *tensors, size_t tensor_count);

// The caller holds what these two return, until it calls cached_program_release. The first gives
// NULL if there is no such program; the second takes over `program` and `labels`.
CachedProgram *program_cache_find(ProgramCache *cache, ShortText key);
CachedProgram *program_cache_add(ProgramCache *cache, ShortText key, Program *program,
                                 LabelRecord *labels);

// Any thread may call it.
void cached_program_release(CachedProgram *cached);

void program_cache_free(ProgramCache *cache);
