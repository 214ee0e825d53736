file(GLOB sources CONFIGURE_DEPENDS *.c *.cc)
barn_part(base SOURCES ${sources})
# Only to_chars is taken from the C++ library, which would cost a millisecond to load.
set_source_files_properties(number.cc PROPERTIES COMPILE_OPTIONS "-fno-exceptions;-fno-rtti")
if(NOT BARN_SANITIZE)
  target_link_options(barn PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,libstdc++.a)
endif()
target_compile_definitions(barn_base PRIVATE BARN_VERSION="${PROJECT_VERSION}")
