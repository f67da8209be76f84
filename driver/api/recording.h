// A kernel that was recorded once, between cubesim_begin and cubesim_end, as a log of its calls.
#pragma once

#include "driver/cubesim.h"
#include "driver/run/inputs.h"
#include "driver/run/source/source.h"

typedef VEC(Binding) Bindings;

typedef struct Recording Recording;

// `settings` holds `kernel`. Tiles and options among them are only checked, since each run applies
// its own. `bindings` is borrowed until the recording ends, and may change meanwhile.
Recording *recording_begin(const Settings *settings, const Bindings *bindings, Diag *diag);

// Gives the graph that takes the calls, or NULL once the recording has ended.
CubesimGraph *recording_graph(const Recording *recording);

// Keeps a copy of a file that the kernel's sites name.
void recording_attach(Recording *recording, const char *file, const char *text);

bool recording_end(Recording *recording, Diag *diag);

// These two need a recording that has ended well.
Source *recording_source(const Recording *recording, Diag *diag);
bool recording_fits(const Recording *recording, const Setting *setting);

void recording_free(Recording *recording);
