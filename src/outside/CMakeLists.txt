barn_part(outside)
set_source_files_properties(formula.c TARGET_DIRECTORY barn_outside PROPERTIES COMPILE_OPTIONS -O3)
