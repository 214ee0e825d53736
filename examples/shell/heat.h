/* heat.h - what the prompt of heat.c may use. */
#define POINTS 50

extern double temperature[POINTS];
extern double diffusivity;

void diffuse(int steps);
