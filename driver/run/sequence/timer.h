// Times a sequence's launches in turn on one device, so that each finds L2 as the last left it.
//
// Once two equal layers in a row have taken the same time, the equal layers that follow are not
// simulated: each repeats the last one's results.
#pragma once

#include "frontend/sequence/sequence.h"
#include "sim/device.h"
#include "traces/record.h"

typedef struct {
    uint32_t op;
    const Program *program; // It is NULL for a collective, and only repeated layers use it again.
    SimResult result;
} TimedLaunch;

typedef VEC(TimedLaunch) TimedLayer;

// Set the first five, which it borrows, and zero the rest.
typedef struct {
    const Sequence *sequence;
    const Program *outline;
    bool may_repeat; // The caller keeps each operator's program until the end.
    SimResult *total;
    LaunchRecords *records;

    Device *device;
    size_t next;          // It indexes the launches.
    TimedLayer layers[2]; // These are the last layer that was simulated, and the one before.
} SequenceTimer;

// Returns the next launch that needs a program, or NULL at the end. On its way it accounts for
// collectives and repeated layers. The caller passes a timed launch to timer_launch.
const Launch *timer_next(SequenceTimer *timer);

bool timer_launch(SequenceTimer *timer, const Launch *launch, const Program *program,
                  const TimingOptions *options, Diag *diag);

void timer_free(SequenceTimer *timer);
