file(GLOB sources CONFIGURE_DEPENDS *.c *.cc)
barn_part(csv SOURCES ${sources})
set_source_files_properties(fast_float.cc PROPERTIES COMPILE_OPTIONS "-O3;-fno-exceptions;-fno-rtti")
set_source_files_properties(block.c PROPERTIES COMPILE_OPTIONS -O3)
if(BARN_FUZZ) # so that short inputs cross the boundaries of partitions
  target_compile_definitions(barn_csv PRIVATE CSV_BLOCK=512)
endif()
barn_register(formats csv)
barn_register(sinks csv)
