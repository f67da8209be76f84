#include "driver/run/refill.h"

#include "driver/run/source/formats.h"

// A relay passes on the notices that no earlier attempt at a trace has given.
typedef struct {
    const Diag *listener;
    uint64_t seen, given;
} Relay;

static void relay_notice(void *context, const char *text)
{
    Relay *relay = context;
    if (++relay->seen > relay->given) {
        relay->given++;
        diag_notice(relay->listener, "%s", text);
    }
}

bool trace_until_filled(Source *source, const BuildRequest *request, KernelTrace *trace, Diag *diag)
{
    if (!request->timing_only)
        return source_trace(source, request, trace, diag);
    Relay relay = {.listener = diag};
    for (;; relay.seen = 0) {
        Diag attempt = {.notice = relay_notice, .context = &relay};
        const size_t fill_count = request->fills->count;
        if (source_trace(source, request, trace, &attempt))
            return true;
        if (request->fills->count == fill_count)
            return diag_adopt(diag, &attempt);
        kernel_trace_free(trace);
        *trace = (KernelTrace){0};
    }
}

bool trace_again(const KernelSources *texts, const BuildRequest *request, Source **source,
                 KernelTrace *trace, Diag *diag)
{
    Diag quiet = {0};
    *source = source_restore(texts, &quiet);
    return (*source && source_trace(*source, request, trace, &quiet)) || diag_adopt(diag, &quiet);
}

TensorList traced_tensors(const KernelTrace *traced)
{
    const Program *program = traced->program;
    const Graph *graph = traced->graph;
    return program ? (TensorList){program->tensors.items, program->tensors.count}
                   : (TensorList){graph->tensors.items, graph->tensors.count};
}
