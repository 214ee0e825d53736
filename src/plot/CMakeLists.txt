pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
barn_part(plot LIBS PkgConfig::YAML)
add_subdirectory(particles)

pkg_check_modules(CAIRO IMPORTED_TARGET cairo fontconfig)
if(CAIRO_FOUND)
  file(GLOB figure_sources CONFIGURE_DEPENDS figures/*.c fonts/*.c)
  barn_module(plot SOURCES ${figure_sources} LIBS PkgConfig::CAIRO)
endif()
