// Finds what the host offers: memory, huge pages and vector instructions.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Returns the least of RAM, the limit of this process's control group, and its rlimits.
int64_t host_memory_bytes(void);

// Under a limit on address space, lets threads' heaps reserve only an eighth of it. It changes the
// whole process, so only a program's main may call it.
void host_fit_heaps_to_limit(void);

enum { CACHE_LINE_BYTES = 64, HUGE_PAGE_BYTES = 2 << 20 };

// Returns zeroed memory for bulk data, or NULL if there is no room. It starts on a cache line, and
// lies on huge pages if it fills two and the host has them.
void *host_alloc_bulk(int64_t size_bytes);
void host_free_bulk(void *block);

// Returns memory that is not cleared, and lies on huge pages if its size is a multiple of one. It
// cannot fail, like mem_alloc. Release it with free().
void *host_alloc_uncleared(size_t size_bytes) __attribute__((returns_nonnull));

// Each level includes the ones before it. All give the same bits.
typedef enum {
    SIMD_PORTABLE,
    SIMD_AVX2,   // with FMA and F16C
    SIMD_AVX512, // F, BW, DQ and VL
    SIMD_AVX512_VNNI,
    SIMD_LEVEL_COUNT
} SimdLevel;

SimdLevel host_simd_level(void);

#ifdef __x86_64__
#define TARGET_AVX2 __attribute__((target("avx2,fma,f16c")))
#define TARGET_AVX512 __attribute__((target("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl")))
#else
#define TARGET_AVX2
#define TARGET_AVX512
#endif

// This marks a loop that is written once and compiled into each target's function.
#define ALWAYS_INLINE static inline __attribute__((always_inline))
