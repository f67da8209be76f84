// Finds the step that does best under a linear model of how errors respond to figures.
#pragma once

#include <stddef.h>

enum { MAX_FITTED_FIGURES = 32 };

typedef struct {
    size_t row_count, figure_count;
    double *weights, *errors;           // Each row has one of each.
    double *slopes[MAX_FITTED_FIGURES]; // Each row's error changes so much with that figure.
    double offsets[MAX_FITTED_FIGURES]; // The figures have moved this far from where they started.
} LinearFit;

// Returns the weighted sum of the absolute errors, and a little for having moved, so that a figure
// on which no row depends stays where it started.
double linear_fit_loss(const LinearFit *fit, const double *errors, const double *offsets);

// Finds the steps with the least loss. More `damping` keeps them shorter.
void linear_fit_solve(const LinearFit *fit, double damping, double *steps);

// Corrects the slopes so that they would have foretold the `errors` that `steps` led to.
void linear_fit_learn(LinearFit *fit, const double *steps, const double *errors);
