barn_part(column)
set_source_files_properties(offsets.c PROPERTIES COMPILE_OPTIONS -O3)
