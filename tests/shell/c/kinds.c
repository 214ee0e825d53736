/* kinds.c - defines what kinds.h declares. */
#include "kinds.h"
#include <math.h>

static int32_t own_counts[3] = {7, 8, 9};

int steps;
real gravity = 9.81;
const char *title = "kinds";
double grid[2][3];
double (*rows)[3] = grid;
float open_ended[] = {1.5f, 2.5f};
const int primes[3] = {2, 3, 5};
int32_t *counts = own_counts;
struct body bodies[BODIES];

int step(int n) { return steps += n; }

double total(const real *restrict values, size_t count) { return count ? values[0] + total(values + 1, count - 1) : 0; }

void scale(double values[], int count, double factor) {
    for (int i = 0; i < count; i++) values[i] *= factor;
}

double length(const double v[3]) { return sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]); }
double *buffer(void) { return steps < 0 ? NULL : grid[0]; }
struct body *first_body(void) {
    return bodies;
}
int64_t sum_ids(const struct body *list, int count) { return count ? list->id + sum_ids(list + 1, count - 1) : 0; }
vector middle(vector a, vector b) { return (vector){(a.x + b.x) / 2, (a.y + b.y) / 2}; }
double apply(double (*function)(double), double x) { return function(x); }
double square(double x) { return x * x; }
bool is_square(enum shape shape) { return shape == SQUARE; }
