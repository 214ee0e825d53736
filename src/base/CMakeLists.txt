file(GLOB sources CONFIGURE_DEPENDS *.c *.cc)
file(GLOB_RECURSE library CONFIGURE_DEPENDS ../*.c ../*.cc ../*.h ${PROJECT_SOURCE_DIR}/include/*.h
     ${PROJECT_SOURCE_DIR}/apps/grid/*.c ${PROJECT_SOURCE_DIR}/apps/grid/*.h)
list(FILTER library EXCLUDE REGEX "/cli/[^/]*$")
add_custom_command(OUTPUT build.c DEPENDS ${library} ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake
                   COMMAND ${CMAKE_COMMAND} -DTOP=${PROJECT_SOURCE_DIR} -DOUTPUT=build.c
                           -P ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake)
pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET GLOBAL sleef)
barn_part(base SOURCES ${sources} ${CMAKE_CURRENT_BINARY_DIR}/build.c LIBS PkgConfig::SLEEF)
# Only to_chars is taken from the C++ library, which would cost a millisecond to load.
set_source_files_properties(number.cc PROPERTIES COMPILE_OPTIONS "-fno-exceptions;-fno-rtti")
if(NOT BARN_SANITIZE)
  target_link_options(barn PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,libstdc++.a)
endif()
target_compile_definitions(barn_base PRIVATE BARN_VERSION="${PROJECT_VERSION}")
