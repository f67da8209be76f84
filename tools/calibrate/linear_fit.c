// This is Gauss-Newton on absolute errors: least squares, solved again and again with each row
// weighed down by its last error.
#include "tools/calibrate/linear_fit.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

enum { REWEIGHTINGS = 30 };

static const double noise = 0.02; // Errors below this count by their squares.
static const double stiffness = 0.004;

static double size_of(double error)
{
    return sqrt(error * error + noise * noise);
}

double linear_fit_loss(const LinearFit *fit, const double *errors, const double *offsets)
{
    double sum = 0;
    for (size_t row = 0; row < fit->row_count; row++)
        sum += fit->weights[row] * size_of(errors[row]);
    for (size_t i = 0; i < fit->figure_count; i++)
        sum += stiffness * offsets[i] * offsets[i] / 2;
    return sum;
}

static double foretold_error(const LinearFit *fit, size_t row, const double *steps)
{
    double error = fit->errors[row];
    for (size_t i = 0; i < fit->figure_count; i++)
        error += fit->slopes[i][row] * steps[i];
    return error;
}

// Each equation ends in its right-hand side. They are positive definite, so none needs a pivot.
static void eliminate(double equations[][MAX_FITTED_FIGURES + 1], size_t count, double *solution)
{
    for (size_t i = 0; i < count; i++)
        for (size_t other = 0; other < count; other++) {
            const double factor = other == i ? 0 : equations[other][i] / equations[i][i];
            for (size_t j = i; j <= count; j++)
                equations[other][j] -= factor * equations[i][j];
        }
    for (size_t i = 0; i < count; i++)
        solution[i] = equations[i][count] / equations[i][i];
}

void linear_fit_solve(const LinearFit *fit, double damping, double *steps)
{
    const size_t count = fit->figure_count;
    memset(steps, 0, count * sizeof *steps);
    for (int32_t pass = 0; pass < REWEIGHTINGS; pass++) {
        double equations[MAX_FITTED_FIGURES][MAX_FITTED_FIGURES + 1] = {0};
        for (size_t i = 0; i < count; i++) {
            equations[i][i] = stiffness + damping;
            equations[i][count] = -stiffness * fit->offsets[i];
        }
        for (size_t row = 0; row < fit->row_count; row++) {
            const double weight = fit->weights[row] / size_of(foretold_error(fit, row, steps));
            for (size_t i = 0; i < count; i++) {
                for (size_t j = 0; j < count; j++)
                    equations[i][j] += weight * fit->slopes[i][row] * fit->slopes[j][row];
                equations[i][count] -= weight * fit->slopes[i][row] * fit->errors[row];
            }
        }
        eliminate(equations, count, steps);
    }
}

// This is Broyden's update, kept to the figures on which each row is known to depend.
void linear_fit_learn(LinearFit *fit, const double *steps, const double *errors)
{
    for (size_t row = 0; row < fit->row_count; row++) {
        const double surprise = errors[row] - foretold_error(fit, row, steps);
        double length_squared = noise * noise;
        for (size_t i = 0; i < fit->figure_count; i++)
            length_squared += fit->slopes[i][row] != 0 ? steps[i] * steps[i] : 0;
        for (size_t i = 0; i < fit->figure_count; i++)
            if (fit->slopes[i][row] != 0)
                fit->slopes[i][row] += surprise * steps[i] / length_squared;
    }
}
