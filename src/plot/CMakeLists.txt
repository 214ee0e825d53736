barn_part(plot)
add_subdirectory(particles)

pkg_check_modules(CAIRO IMPORTED_TARGET cairo)
if(CAIRO_FOUND)
  file(GLOB picture_sources CONFIGURE_DEPENDS picture/*.c)
  barn_module(plot SOURCES ${picture_sources} LIBS PkgConfig::CAIRO)
endif()
