// The record behind a Cubesim handle, which the files of this folder share.
#pragma once

#include "driver/api/graph.h"
#include "driver/api/recording.h"
#include "driver/run/advise.h"

// A sweep lies in a store on disk, which is not held open, or in one in memory.
typedef struct {
    int64_t id; // It is 0 if there is no sweep.
    char *store_path;
    Store *memory_store;
} SweepPlace;

struct Cubesim {
    Diag diag;
    Settings settings;
    Bindings bindings;
    Arena names; // It holds the command and the bindings' strings.
    uint32_t jobs;
    char *store_path; // run:ID is looked up there, or in the default store if it is NULL.
    const char *command;
    atomic_bool is_cancelled;

    // With neither of these, the setting `kernel` names what to load.
    Definition definition;
    Recording *recording;

    // At most one of these is set: the latest run or sweep that got as far as a result.
    Run *run;
    SweepPlace sweep;
    Findings suggestions; // These were simulated for the run.

    char *verdict, *report; // These are the texts that were last handed out.
};

static inline CubesimStatus handle_status(const Cubesim *sim)
{
    return (CubesimStatus)sim->diag.status;
}

// Starts a run, launch or sweep: it forgets the last one, and turns `flags` into options.
bool handle_start(Cubesim *sim, unsigned flags, RunOptions *options);

// Opens the handle's kernel as its latest run. Returns false if that fails.
bool handle_open_run(Cubesim *sim, const RunOptions *options);

// Simulates that run, and forgets it unless it has something to store.
bool handle_simulate(Cubesim *sim);

// Starts a call that needs the latest run, and fails if there is none.
bool handle_has_run(Cubesim *sim);

// Forgets the latest run or sweep.
void handle_drop_result(Cubesim *sim);
