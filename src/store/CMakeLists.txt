barn_part(store)
barn_register(formats store)

pkg_check_modules(SQLITE IMPORTED_TARGET sqlite3)
if(SQLITE_FOUND)
  barn_module(index SOURCES index/index.c index/database.c LIBS PkgConfig::SQLITE)
endif()
