barn_part(rntuple)
set_source_files_properties(decode.c reader.c TARGET_DIRECTORY barn_rntuple PROPERTIES COMPILE_OPTIONS -O3)
