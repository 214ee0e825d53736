barn_part(source)
set_source_files_properties(join.c keys.c lookup.c row_keys.c widen.c PROPERTIES COMPILE_OPTIONS -O3)
