file(GLOB sources CONFIGURE_DEPENDS *.c write/*.c)
barn_part(root SOURCES ${sources})
barn_register(formats root)
barn_register(sinks root)
set_source_files_properties(numbers.c flat.c counter.c basket.c write/table.c write/baskets.c write/pages.c
                            TARGET_DIRECTORY barn_root PROPERTIES COMPILE_OPTIONS -O3)
