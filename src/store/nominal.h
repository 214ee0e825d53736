/* nominal.h - skims of version 1, which hold only their nominal events. */
#ifndef BARN_STORE_NOMINAL_H
#define BARN_STORE_NOMINAL_H

#include "store/header.h"

/* Gives such a skim a mask that cannot be read for each variation in which its recorded analysis chose other events. */
void store_mark_left_out(store_header *header);

#endif
