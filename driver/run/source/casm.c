// A .casm file: a program that is compiled already, and so takes only some settings.
#include "isa/casm/casm.h"
#include "base/file.h"
#include "driver/run/source/kinds.h"
#include "frontend/graph/overrides.h"
#include "isa/verify/verify.h"

typedef struct {
    Source source;
    Signature signature;
    char *path;
    Text text;
    Program *program; // `resolve` must parse it to learn the chip, and `trace` hands it over
} CasmSource;

static bool refuse_recompiling(const Setting *setting, Diag *diag)
{
    return diag_invalid(diag, setting->origin,
                        "%s=%s needs recompiling, and a .casm file is compiled already: emit the "
                        "kernel again with this setting",
                        setting->name, setting->text);
}

static bool screen_setting(const Setting *setting, NameList known, Diag *diag)
{
    const char *name = setting->name;
    if (text_equal(name, "case"))
        return refuse_recompiling(setting, diag);
    if (is_override_name(name))
        return true;
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < known.count; i++) {
        if (text_equal(name, known.names[i]))
            return true;
        suggestion_offer(&suggestion, known.names[i]);
    }
    diag_invalid(diag, setting->origin,
                 "a .casm file has no setting '%s' (a kernel parameter needs recompiling: emit the "
                 "kernel again)",
                 name);
    return suggestion_append(&suggestion, diag);
}

// Refuses, before the text is parsed, the names that no compiled program can take.
static bool screen_settings(const Settings *given, Diag *diag)
{
    Arena arena = {0};
    const NameList known = run_setting_names(&arena);
    bool ok = true;
    VEC_EACH (setting, &given->list)
        ok = ok && screen_setting(setting, known, diag);
    arena_free(&arena);
    return ok;
}

static Tensor *find_tensor(Program *program, const char *name, const Setting *setting, Diag *diag)
{
    Suggestion suggestion = {.typed = name};
    VEC_EACH (tensor, &program->tensors) {
        if (text_equal(tensor->name, name))
            return tensor;
        suggestion_offer(&suggestion, tensor->name);
    }
    diag_invalid(diag, setting->origin, "%s: the program has no tensor '%s'", setting->name, name);
    suggestion_append(&suggestion, diag);
    return NULL;
}

static bool apply_override(Program *program, Settings *resolved, const Setting *setting, Diag *diag)
{
    Override override;
    if (!override_parse(setting, &override, diag))
        return false;
    if (!override_targets_tensor(&override))
        return refuse_recompiling(setting, diag);
    Tensor *tensor = find_tensor(program, override.target, setting, diag);
    if (!tensor)
        return false;
    if (override.kind == OVERRIDE_CACHE)
        tensor->cache = override.cache;
    else
        override_tolerance(&tensor->tolerance, override.tolerance);
    settings_set(resolved, setting->name, override_text(&override).text, NO_SITE);
    return true;
}

static Program *parse(const CasmSource *casm, const Settings *given, const Chip *chip, Diag *diag)
{
    if (!chip)
        return casm_parse(text_string(&casm->text), casm->path, given, diag);
    // Any chip will do for parsing, and the text need not name one.
    Settings any_chip = {0};
    settings_set(&any_chip, "chip", DEFAULT_CHIP, NO_SITE);
    Program *program = casm_parse(text_string(&casm->text), casm->path, &any_chip, diag);
    settings_free(&any_chip);
    if (!program)
        return NULL;
    program->chip = *chip;
    if (chip_apply(&program->chip, given, diag))
        return program;
    program_free(program);
    return NULL;
}

static bool resolve(Source *source, const Settings *given, const Chip *chip, Setup *setup,
                    Diag *diag)
{
    CasmSource *casm = (CasmSource *)source;
    program_free(casm->program);
    Program *program = casm->program =
        screen_settings(given, diag) ? parse(casm, given, chip, diag) : NULL;
    if (!program || !setup_for_program(setup, program, given, diag))
        return false;
    // The AICPU schedulers run the same programs; the static one needs its own.
    if ((setup->scheduler == SCHED_STATIC) != (program->scheduler == SCHED_STATIC))
        return refuse_recompiling(settings_find(&setup->resolved, "sched"), diag);
    program->scheduler = setup->scheduler;
    VEC_EACH (setting, &given->list)
        if (is_override_name(setting->name) &&
            !apply_override(program, &setup->resolved, setting, diag))
            return false;
    return true;
}

static bool trace(Source *source, const BuildRequest *request, KernelTrace *traced, Diag *diag)
{
    (void)request;
    (void)diag;
    CasmSource *casm = (CasmSource *)source;
    traced->program = casm->program;
    casm->program = NULL;
    VEC_PUSH(&traced->sources, (KernelSource){casm->path, text_string(&casm->text)});
    return true;
}

static bool check(const Source *source, Diag *diag)
{
    Program *program = parse((const CasmSource *)source, NULL, NULL, diag);
    program_free(program);
    return program != NULL;
}

// A program that is sound on its own chip is not wrong for failing on another.
static void explain_fault(const Source *source, const Setup *setup, Diag *diag)
{
    bool has_other_chip = false;
    VEC_EACH (setting, &setup->given.list)
        has_other_chip |= is_chip_setting(setting->name);
    Diag ignored = {0};
    Program *original =
        has_other_chip ? parse((const CasmSource *)source, NULL, NULL, &ignored) : NULL;
    if (original && program_verify(original, &ignored)) {
        diag->status = STATUS_INVALID;
        diag_append(diag, "\nthe program needs recompiling for this chip: emit the kernel again "
                          "with these settings");
    }
    program_free(original);
}

static void print(const Source *source, FILE *out)
{
    fputs(text_string(&((const CasmSource *)source)->text), out);
}

static void release(Source *source)
{
    CasmSource *casm = (CasmSource *)source;
    program_free(casm->program);
    VEC_FREE(&casm->text);
    free(casm->path);
}

static const SourceKind casm_kind = {.resolve = resolve,
                                     .trace = trace,
                                     .check = check,
                                     .explain_fault = explain_fault,
                                     .print = print,
                                     .release = release};

static CasmSource *casm_source_new(const char *path)
{
    CasmSource *casm = MEM_NEW(CasmSource, 1);
    casm->path = mem_string(path);
    casm->signature = bare_signature(casm->path);
    casm->source = (Source){.kind = &casm_kind,
                            .signature = &casm->signature,
                            .comment_mark = "#",
                            .why_no_graph = "a .casm file holds no graph"};
    return casm;
}

Source *casm_source_read(const char *path, Diag *diag)
{
    CasmSource *casm = casm_source_new(path);
    if (file_read_text(path, ".casm file", CASM_LIMIT_BYTES, &casm->text, diag))
        return &casm->source;
    source_free(&casm->source);
    return NULL;
}

Source *casm_source_restore(const KernelSources *texts, Diag *diag)
{
    (void)diag;
    CasmSource *casm = casm_source_new(texts->items[0].name);
    text_append(&casm->text, texts->items[0].text, strlen(texts->items[0].text));
    return &casm->source;
}
