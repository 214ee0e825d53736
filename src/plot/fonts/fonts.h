/* fonts.h - the fonts of the modules that draw. */
#ifndef BARN_PLOT_FONTS_H
#define BARN_PLOT_FONTS_H

#define PLAIN_FONT "DejaVu Sans"

/* The wheel and the archive carry their fonts, since a cluster's nodes may have none. Call it before any text is set.
 */
void barn_use_carried_fonts(void);

#endif
