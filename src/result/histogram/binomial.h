/* binomial.h - the interval of Clopper and Pearson. */
#ifndef BARN_RESULT_HISTOGRAM_BINOMIAL_H
#define BARN_RESULT_HISTOGRAM_BINOMIAL_H

/* The central one that covers 68.27%. The counts are not negative, and need not be whole. */
void barn_binomial_interval(double passed, double failed, double *low, double *high);

#endif
