pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET GLOBAL libdeflate libzstd liblz4 liblzma zlib)
barn_part(io LIBS PkgConfig::CODECS)
