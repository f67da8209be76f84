#include "driver/tune/knob.h"

#include <math.h>
#include <sleef.h>
#include <string.h>

enum { MAX_OBSERVATIONS = 48, MAX_POINTS = 64 };

// Of a level's variance, every departure from the start has one part in common, and a value shares
// another with no neighbour. Both are shares of the knob's spread squared.
static const double COMMON_VARIANCE = 0.3, OWN_VARIANCE = 0.01;

// The estimates' scale may be this far off: a label that waits for others gains nothing by a tile.
static const double SCALE_DOUBT = 0.4;

// A value this much worse than the best is simply bad; by how much would only mislead the model.
static const double WORST_LEVEL = 0.6;

double portable_log2(double value)
{
    return Sleef_cinz_log2d1_u10purec(value);
}

static double level_of(const Knob *knob, uint32_t candidate)
{
    double level = 0;
    VEC_EACH (seen, &knob->observations)
        if (seen->candidate == candidate)
            level = seen->level;
    return level;
}

// Keeps one observation for each value, and forgets the worst when there are too many.
void knob_observe(Knob *knob, uint32_t candidate, double extra_cycles)
{
    const double change = portable_log2(fmax(1 + extra_cycles / knob->governed_cycles, 0.25));
    const Observation observation = {candidate,
                                     level_of(knob, knob->current) + fmin(change, WORST_LEVEL)};
    Observation *worst = NULL;
    VEC_EACH (seen, &knob->observations) {
        if (seen->candidate == candidate) {
            *seen = observation;
            return;
        }
        if (seen->candidate != knob->current && (!worst || seen->level > worst->level))
            worst = seen;
    }
    if (worst && knob->observations.count == MAX_OBSERVATIONS)
        *worst = observation;
    else
        VEC_PUSH(&knob->observations, observation);
}

// The last cycle covers rounding.
double knob_worst_extra_cycles(const Knob *knob)
{
    return knob->governed_cycles * (Sleef_cinz_exp2d1_u10purec(WORST_LEVEL) - 1) + 1;
}

uint32_t knob_favourite(const Knob *knob)
{
    Observation best = {knob->current, level_of(knob, knob->current)};
    VEC_EACH (seen, &knob->observations)
        if (seen->level < best.level)
            best = *seen;
    return best.candidate;
}

// The process conditioned on some points, in units of the spread.
typedef struct {
    const Knob *knob;
    size_t count;
    const Candidate *points[MAX_POINTS];
    double factor[MAX_POINTS][MAX_POINTS]; // This is their covariance's Cholesky factor.
    double surprise[MAX_POINTS]; // Each strays this far from what those before it foretold.
} Model;

static double covariance(const Knob *knob, const Candidate *a, const Candidate *b)
{
    double distance_squared = 0;
    for (size_t i = 0; i < KNOB_FEATURES; i++)
        distance_squared += (a->feature[i] - b->feature[i]) * (a->feature[i] - b->feature[i]);
    const double nearness = 1 / (1 + distance_squared / 2), scale = SCALE_DOUBT / knob->spread;
    return nearness * nearness + (a->text && b->text ? COMMON_VARIANCE : 0) +
           (a == b ? OWN_VARIANCE : 0) + scale * scale * a->estimate * b->estimate;
}

typedef struct {
    double level, deviation; // The deviation is in units of the spread.
} Prediction;

// `weights` receives the row that the candidate would add to the Cholesky factor.
static Prediction predict(const Model *model, const Candidate *candidate, double *weights)
{
    double level = candidate->estimate, variance = covariance(model->knob, candidate, candidate);
    for (size_t i = 0; i < model->count; i++) {
        double weight = covariance(model->knob, candidate, model->points[i]);
        for (size_t j = 0; j < i; j++)
            weight -= model->factor[i][j] * weights[j];
        weights[i] = weight / model->factor[i][i];
        level += weights[i] * model->surprise[i];
        variance -= weights[i] * weights[i];
    }
    return (Prediction){level, sqrt(fmax(variance, 1e-3))};
}

// With no `level`, the point is taken to turn out as predicted.
static void add_point(Model *model, uint32_t index, const double *level)
{
    const Candidate *candidate = &model->knob->candidates.items[index];
    const size_t row = model->count;
    if (row == MAX_POINTS)
        return;
    const Prediction predicted = predict(model, candidate, model->factor[row]);
    model->points[row] = candidate;
    model->factor[row][row] = predicted.deviation;
    model->surprise[row] = level ? (*level - predicted.level) / predicted.deviation : 0;
    model->count++;
}

// The expected spread counts as one observation, so a knob that does nothing soon loses its appeal.
static double learnt_spread(const Model *model)
{
    const double expected = model->knob->spread;
    double sum = expected * expected;
    for (size_t i = 0; i < model->count; i++)
        sum += model->surprise[i] * model->surprise[i];
    return fmin(sqrt(sum / (double)model->count), expected);
}

// A value that changes not one cycle most likely gave the same program, and so will the next.
static double liveliness(const Knob *knob)
{
    const double current = level_of(knob, knob->current);
    double ties = 0;
    VEC_EACH (seen, &knob->observations)
        ties += seen->candidate != knob->current && seen->level == current;
    const double share = 1 - ties / (double)(knob->observations.count + 1);
    return share * share;
}

// Returns the mean of max(0, X) for a normal X.
static double expected_gain(double mean, double deviation)
{
    const double z = mean / deviation;
    const double density = Sleef_cinz_expd1_u10purec(-z * z / 2) * M_2_SQRTPI * M_SQRT1_2 / 2;
    return mean * Sleef_cinz_erfcd1_u15purec(-z * M_SQRT1_2) / 2 + deviation * density;
}

void knob_appraise(Knob *knob, const IndexVec *pending)
{
    Model *model = MEM_NEW(Model, 1);
    model->knob = knob;
    VEC_EACH (seen, &knob->observations)
        add_point(model, seen->candidate, &seen->level);
    const double spread = learnt_spread(model), lively = liveliness(knob);
    double weights[MAX_POINTS], to_beat = level_of(knob, knob->current);
    VEC_EACH (index, pending) {
        to_beat = fmin(to_beat, predict(model, &knob->candidates.items[*index], weights).level);
        add_point(model, *index, NULL);
    }
    VEC_EACH (candidate, &knob->candidates) {
        const Prediction predicted = predict(model, candidate, weights);
        candidate->promise =
            lively * expected_gain(to_beat - predicted.level, spread * predicted.deviation);
    }
    free(model);
}

void knob_rule_out_larger(Knob *knob, uint32_t candidate)
{
    const int64_t size = knob->candidates.items[candidate].size;
    VEC_EACH (other, &knob->candidates)
        other->ruled_out |= size > 0 && other->size >= size;
}

void knob_free(Knob *knob)
{
    VEC_FREE(&knob->candidates);
    VEC_FREE(&knob->observations);
}
