/* tails.h - the tail probabilities of tests. Infinite degrees of freedom make Student's t the normal distribution. */
#ifndef BARN_STATS_MODEL_TAILS_H
#define BARN_STATS_MODEL_TAILS_H

/* The chance of |T| > |t|. */
double barn_t_tails(double t, double freedom);
/* The t for which |T| < t has the chance `level`. */
double barn_t_bound(double level, double freedom);
/* The chance of F > f. */
double barn_f_tail(double f, double above, double below);

#endif
