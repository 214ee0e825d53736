barn_part(functions)
set_source_files_properties(formula.c PROPERTIES COMPILE_OPTIONS -O3)
