// cubesim_sweep: the handle's settings as a grid.
#include "driver/sweep/sweep.h"
#include "driver/api/handle.h"

static bool open_configs(Cubesim *sim, Configs *configs)
{
    Settings grid = {0};
    VEC_EACH (setting, &sim->settings.list)
        if (!text_equal(setting->name, "kernel"))
            settings_set(&grid, setting->name, setting->text, NO_SITE);
    const ConfigsRequest request = {.kernel = settings_text(&sim->settings, "kernel", NULL),
                                    .grid = &grid,
                                    .store_path = sim->store_path};
    const bool ok = configs_open(configs, &request, &sim->diag);
    settings_free(&grid);
    return ok;
}

static void sweep(Cubesim *sim, const Configs *configs, const RunOptions *options, const char *path)
{
    Diag *diag = &sim->diag;
    SweepTally tally;
    Store *store = path ? store_open(path, STORE_WRITE, diag) : store_open_in_memory(diag);
    if (store && sweep_run(configs, SWEEP_KIND_SWEEP, WHOLE_SWEEP, options, store, &tally, diag))
        sim->sweep = (SweepPlace){.id = tally.sweep_id,
                                  .store_path = path ? mem_string(path) : NULL,
                                  .memory_store = path ? NULL : store};
    if (!sim->sweep.memory_store)
        store_close(store);
}

CubesimStatus cubesim_sweep(Cubesim *sim, unsigned flags, const char *store_path)
{
    RunOptions options;
    if (!handle_start(sim, flags, &options))
        return handle_status(sim);
    if (sim->definition.build || sim->recording) {
        diag_invalid(&sim->diag, NO_SITE,
                     "a sweep needs a loaded kernel: save a run of this one, and load its run:ID");
        return handle_status(sim);
    }
    options.keep_tasks = false;
    Configs configs = {0};
    if (open_configs(sim, &configs))
        sweep(sim, &configs, &options, store_path);
    configs_free(&configs);
    return handle_status(sim);
}
