barn_part(result)
set_source_files_properties(limbs.c PROPERTIES COMPILE_OPTIONS -O3)
