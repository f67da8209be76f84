// Which tasks touch the same bytes of GM. The compiler turns conflicts into dependencies, and the
// verifier proves that dependencies cover them.
#pragma once

#include "isa/analysis/history.h"
#include "isa/program.h"

typedef struct {
    uint32_t tensor;
    TaskAccess earlier, later;
    int64_t offset_bytes; // Both touch this byte of the tensor.
} Conflict;

// Returns false to stop the search.
typedef bool ConflictVisitor(void *context, const Conflict *conflict);

// This ProxyTest suits a search of a program that is verified already.
static inline bool accept_any_proxy(void *context, TaskAccess proxy, uint32_t later)
{
    (void)context, (void)proxy, (void)later;
    return true;
}

// Takes the tasks in `order` (NULL for the list's own) and reports, later task by later task, each
// overlap with the bytes' last writers and, for a write, with their readers since. Accesses that
// commute are reported too, each against the one before, although they need no ordering. Tasks of
// different windows never conflict. A pair of tasks may be reported more than once. Dependencies
// are not read. `follows` may be NULL; otherwise the conflicts behind a proxy that it accepts go
// unreported. So, under the static scheduler, do those of a gather that its phases imply
// (phases.h). The parts of a fused task are taken together, in an order in which they can run.
bool program_find_conflicts(const Program *program, const uint32_t *order, ConflictVisitor *visit,
                            ProxyTest *follows, void *context);

// The same search, as the verifier needs it. It also reports conflicts between two instructions of
// one task, and, with `earlier.task` NO_INDEX, accesses that read workspace before it is written.
bool program_audit_accesses(const Program *program, const uint32_t *order, ConflictVisitor *visit,
                            ProxyTest *follows, void *context);
