barn_part(arrow)
set_source_files_properties(convert.c PROPERTIES COMPILE_OPTIONS -O3)
