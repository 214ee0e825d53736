barn_part(source)
set_source_files_properties(widen.c PROPERTIES COMPILE_OPTIONS -O3)
