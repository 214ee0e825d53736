file(GLOB models CONFIGURE_DEPENDS model/*.c)
list(FILTER models EXCLUDE REGEX "/lapack\\.c$")
barn_part(stats SOURCES fit/fit.c fit/formula.c fit/show.c card/card.c card/datacard.c card/workspace.c ${models})

pkg_check_modules(GSL IMPORTED_TARGET gsl)
if(GSL_FOUND)
  barn_module(fit SOURCES fit/components.c fit/minimise.c fit/problem.c fit/search.c fit/shapes.c fit/solve.c
                          fit/sweights.c fit/voigt.c LIBS PkgConfig::GSL)
endif()

pkg_check_modules(LAPACKE IMPORTED_TARGET lapacke)
if(LAPACKE_FOUND)
  barn_module(lapack SOURCES model/lapack.c LIBS PkgConfig::LAPACKE)
endif()
set_source_files_properties(model/rule.c PROPERTIES COMPILE_OPTIONS -O3)
