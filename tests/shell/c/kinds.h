/* kinds.h - one of each kind of declaration that barn.extend must handle. */
#include "real.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BODIES 4
enum shape { ROUND, SQUARE = 5 };

typedef struct {
    real x, y;
} vector;

struct body {
    char tag;
    vector position;
    float spin[3];
    unsigned fixed : 1;
    double *history;
    struct body *next;
    int64_t id;
};

extern int steps;
extern real gravity;
extern const char *title;
extern double grid[2][3];
extern double (*rows)[3];
extern float open_ended[];
extern const int primes[3];
extern int32_t *counts;
extern struct body bodies[BODIES];

/* Named like a function of the C library. */
int step(int n);
double total(const real *restrict values, size_t count);
void scale(double values[], int count, double factor);
double length(const double v[3]);
double *buffer(void);
struct body *first_body(void);
int64_t sum_ids(const struct body *list, int count);
vector middle(vector a, vector b);
double apply(double (*function)(double), double x);
double square(double x);
bool is_square(enum shape shape);
