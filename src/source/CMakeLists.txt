barn_part(source)
set_source_files_properties(join.c keys.c widen.c PROPERTIES COMPILE_OPTIONS -O3)
