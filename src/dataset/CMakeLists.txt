pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
barn_part(dataset LIBS PkgConfig::YAML)
