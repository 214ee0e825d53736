barn_part(root)
barn_register(formats root)
set_source_files_properties(numbers.c flat.c counter.c basket.c TARGET_DIRECTORY barn_root PROPERTIES COMPILE_OPTIONS -O3)
