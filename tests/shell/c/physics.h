#include "md.h"

bool two_atoms(double apart, double speed);
double twelve_six(double r, double *force);
void wall_at_15(md_atoms *atoms, double dt);
void double_drift(md_atoms *atoms, double dt);
