#include "frontend/lua/launches/family.h"

#include "base/file.h"
#include "frontend/lua/launches/config.h"
#include "frontend/lua/runtime/bundled.h"
#include "frontend/lua/runtime/modules.h"

#include <unistd.h>

static bool is_bundled_family(const char *name)
{
    const char *text = bundled_text(name);
    return text && strstr(text, "\nreturn model.family");
}

static bool refuse_architecture(const char *path, const json_t *config, const char *type,
                                Diag *diag)
{
    const char *architecture =
        json_string_value(json_array_get(json_object_get(config, "architectures"), 0));
    diag_invalid(diag, (Site){path, 0},
                 "the architecture %s, of model_type '%s', is not supported; "
                 "these are:",
                 architecture ? architecture : "of this model", type);
    ShortText name;
    for (size_t cursor = 0; bundled_next(BUNDLED_MODULE, &cursor, &name);)
        if (is_bundled_family(name.text))
            diag_append(diag, " %s", name.text);
    return diag_append(diag, ". To add it, write %s.lua beside this file; see docs/models.md",
                       type);
}

static bool add_family(const char *config_path, const json_t *config, KernelSources *sources,
                       Arena *arena, Diag *diag)
{
    const char *type = json_string_value(json_object_get(config, "model_type"));
    if (!type || strchr(type, '/'))
        return diag_invalid(diag, (Site){config_path, 0},
                            "this names no model_type; give the model's own config.json");
    const char *slash = strrchr(config_path, '/');
    const char *path = arena_printf(arena, "%.*s%s.lua", slash ? (int)(slash + 1 - config_path) : 0,
                                    config_path, type);
    if (access(path, F_OK) != 0) {
        if (!is_bundled_family(type))
            return refuse_architecture(config_path, config, type, diag);
        sources_add(sources, arena, short_printf(BUNDLED_PREFIX "%s.lua", type).text,
                    bundled_text(type));
        return true;
    }
    Text text = {0};
    const bool ok = file_read_text(path, "model family", MAX_KERNEL_FILE_BYTES, &text, diag);
    if (ok) {
        diag_notice(diag, "the model's layers are those of %s", path);
        sources_add(sources, arena, path, text_string(&text));
    }
    VEC_FREE(&text);
    return ok;
}

bool read_model_sources(const char *config_path, KernelSources *sources, Arena *arena, Diag *diag)
{
    Text text = {0};
    json_t *config = NULL;
    if (file_read_text(config_path, "model configuration", MAX_KERNEL_FILE_BYTES, &text, diag))
        config = config_parse(&(KernelSource){config_path, text_string(&text)}, diag);
    const bool ok = config && add_family(config_path, config, sources, arena, diag);
    if (ok)
        sources_add(sources, arena, config_path, text_string(&text));
    json_decref(config);
    VEC_FREE(&text);
    return ok;
}
