barn_part(plot SOURCES bins.c plot.c text.c ticks.c)
