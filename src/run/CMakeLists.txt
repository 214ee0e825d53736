pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
barn_part(run LIBS PkgConfig::YAML)
set_source_files_properties(tally.c widen.c PROPERTIES COMPILE_OPTIONS -O3)
