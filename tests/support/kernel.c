#include "tests/support/kernel.h"

#include "base/embedded.h"
#include "frontend/graph/print.h"

#include <criterion/criterion.h>

extern const EmbeddedFile embedded_kernels[];

static const char *const reserved_names[] = {"seed", "chip", "cycles", "measured_*"};
static const NameList reserved = {reserved_names, COUNT_OF(reserved_names)};

static void keep_notice(void *context, const char *text)
{
    text_printf(context, "%s\n", text);
}

static void listen(Traced *traced)
{
    traced->diag = (Diag){.notice = keep_notice, .context = &traced->notices};
}

static bool resolve(Traced *traced)
{
    Settings given = {0};
    char *words = mem_string(traced->settings ? traced->settings : ""), *rest = words;
    for (const char *word = strsep(&rest, " "); word; word = strsep(&rest, " "))
        if (*word)
            expect_ok(settings_assign(&given, word, NO_SITE, &traced->diag), &traced->diag);
    const char *names[CHIP_MAX_FIGURES + 1] = {"seed"};
    for (size_t i = 0; i < chip_figure_count(); i++)
        names[i + 1] = chip_figure_name(i);
    const NameList foreign = {names, chip_figure_count() + 1};
    const bool ok = signature_resolve(&traced->kernel->signature, &given, foreign,
                                      &traced->resolved, &traced->diag);
    settings_free(&given);
    free(words);
    return ok;
}

static bool resolve_and_trace(Traced *traced)
{
    if (!traced->kernel || !resolve(traced))
        return false;
    expect_ok(chip_load(&traced->chip, "910B1", &traced->resolved, &traced->diag), &traced->diag);
    traced->request.chip = &traced->chip;
    traced->request.settings = &traced->resolved;
    return kernel_trace(traced->kernel, &traced->request, &traced->trace, &traced->diag);
}

bool trace_named(Traced *traced, const char *name_or_path)
{
    listen(traced);
    traced->kernel = kernel_load(name_or_path, reserved, &traced->diag);
    return resolve_and_trace(traced);
}

bool trace_text(Traced *traced, const char *text)
{
    listen(traced);
    const KernelSource sources[] = {
        {"k.lua", text},
        {BUNDLED_PREFIX "ops.lua", embedded_find(embedded_kernels, "ops.lua")->text}};
    traced->kernel = kernel_load_sources(sources, COUNT_OF(sources), reserved, &traced->diag);
    return resolve_and_trace(traced);
}

bool trace_body(Traced *traced, const char *body)
{
    char *text = mem_printf("return kernel { build = function(p, chip) %s\nend }", body);
    const bool ok = trace_text(traced, text);
    free(text);
    return ok;
}

void traced_free(Traced *traced)
{
    kernel_trace_free(&traced->trace);
    settings_free(&traced->resolved);
    kernel_free(traced->kernel);
    VEC_FREE(&traced->notices);
}

void expect_body_refused(const char *body, const char *part)
{
    Traced traced = {0};
    cr_assert_not(trace_body(&traced, body), "accepted: %s", body);
    cr_assert_eq(traced.diag.status, STATUS_INVALID, "%s", body);
    expect_contains(traced.diag.message, part);
    traced_free(&traced);
}

void expect_body_ok(const char *body)
{
    Traced traced = {0};
    expect_ok(trace_body(&traced, body), &traced.diag);
    traced_free(&traced);
}

char *graph_text(const Graph *graph)
{
    char *text = NULL;
    size_t size_bytes = 0;
    FILE *out = open_memstream(&text, &size_bytes);
    graph_print(graph, out);
    fclose(out);
    return text;
}
