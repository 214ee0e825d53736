/* mine.c - a user's function, for extern(). */
double blend(double a, double b);

double blend(double a, double b) { return a > b ? a / 4 + b : a - b; }
