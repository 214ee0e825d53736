barn_part(result FOLDERS sums histogram described)
set_source_files_properties(sums/limbs.c PROPERTIES COMPILE_OPTIONS -O3)
add_subdirectory(summary)
