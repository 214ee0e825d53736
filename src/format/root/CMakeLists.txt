file(GLOB sources CONFIGURE_DEPENDS *.c write/*.c)
barn_part(root SOURCES ${sources})
barn_register(formats root)
set_source_files_properties(numbers.c flat.c counter.c basket.c TARGET_DIRECTORY barn_root PROPERTIES COMPILE_OPTIONS -O3)
