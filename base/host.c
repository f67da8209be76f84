#include "base/host.h"

#include "base/arith.h"
#include "base/memory.h"

#include <limits.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

// Reads a file of the control-group tree. Returns INT64_MAX if it is absent or says "max".
static int64_t limit_in_file(const char *root, const char *group, const char *name)
{
    char path[PATH_MAX + 64], text[32] = "";
    snprintf(path, sizeof path, "%s%s/%s", root, group, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return INT64_MAX;
    const int64_t limit = fgets(text, sizeof text, file) ? strtoll(text, NULL, 10) : 0;
    fclose(file);
    return limit > 0 ? limit : INT64_MAX;
}

// A batch system such as Slurm sets its limit on some ancestor of the process's own group.
static int64_t limit_of_group(const char *root, char *group, const char *name)
{
    int64_t limit = limit_in_file(root, group, name);
    for (char *slash = strrchr(group, '/'); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        limit = min_i64(limit, limit_in_file(root, group, name));
    }
    return limit;
}

static int64_t control_group_limit_bytes(void)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return INT64_MAX;
    int64_t limit = INT64_MAX;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *group = strchr(line, '/');
        if (group && strncmp(line, "0::", 3) == 0)
            limit = min_i64(limit, limit_of_group("/sys/fs/cgroup", group, "memory.max"));
        else if (group && strstr(line, ":memory:"))
            limit = min_i64(
                limit, limit_of_group("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
    fclose(file);
    return limit;
}

static int64_t resource_limit_bytes(void)
{
    struct rlimit space, data;
    if (getrlimit(RLIMIT_AS, &space) != 0 || getrlimit(RLIMIT_DATA, &data) != 0)
        return INT64_MAX;
    const rlim_t least = space.rlim_cur < data.rlim_cur ? space.rlim_cur : data.rlim_cur;
    return least < INT64_MAX ? (int64_t)least : INT64_MAX;
}

int64_t host_memory_bytes(void)
{
    const int64_t physical = mul_saturating(sysconf(_SC_PHYS_PAGES), sysconf(_SC_PAGESIZE));
    return min_i64(physical, min_i64(control_group_limit_bytes(), resource_limit_bytes()));
}

// glibc reserves 64 MiB for each thread's heap. Where the limit forbids that, it maps a page for
// every allocation, which is far slower.
void host_fit_heaps_to_limit(void)
{
    enum { HEAP_RESERVE_BYTES = 64 * MIB };
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY) {
        const int64_t affordable = (int64_t)(space.rlim_cur / HEAP_RESERVE_BYTES / 8);
        mallopt(M_ARENA_MAX, (int)clamp_i64(affordable, 1, INT_MAX));
    }
}

// Only calloc gets fresh pages without clearing them again, so the block is aligned within a larger
// one, whose address is kept just before it.
void *host_alloc_bulk(int64_t size_bytes)
{
    const bool is_huge = size_bytes >= 2 * (int64_t)HUGE_PAGE_BYTES;
    const size_t alignment = is_huge ? HUGE_PAGE_BYTES : CACHE_LINE_BYTES;
    uint8_t *whole = calloc((size_t)size_bytes + alignment, 1);
    if (!whole)
        return NULL;
    uint8_t *block = whole + alignment - (uintptr_t)whole % alignment;
    ((void **)block)[-1] = whole;
    if (is_huge) // This saves most of the time that first touching the pages would take.
        madvise(block, (size_t)round_down(size_bytes, HUGE_PAGE_BYTES), MADV_HUGEPAGE);
    return block;
}

void host_free_bulk(void *block)
{
    if (block)
        free(((void **)block)[-1]);
}

void *host_alloc_uncleared(size_t size_bytes)
{
    if (size_bytes % HUGE_PAGE_BYTES)
        return mem_resize(NULL, size_bytes, 1);
    void *block = aligned_alloc(HUGE_PAGE_BYTES, size_bytes);
    if (!block)
        mem_exhausted();
    madvise(block, size_bytes, MADV_HUGEPAGE);
    return block;
}

SimdLevel host_simd_level(void)
{
#ifdef __x86_64__
    // Every processor with these two has F16C as well.
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return SIMD_PORTABLE;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        return SIMD_AVX2;
    return __builtin_cpu_supports("avx512vnni") ? SIMD_AVX512_VNNI : SIMD_AVX512;
#else
    return SIMD_PORTABLE;
#endif
}
