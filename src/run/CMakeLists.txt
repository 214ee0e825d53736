barn_part(run FOLDERS threads ranks)
set_source_files_properties(tally.c PROPERTIES COMPILE_OPTIONS -O3)
add_subdirectory(ranks/mpi)
