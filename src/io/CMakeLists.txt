pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET GLOBAL libdeflate libzstd liblz4 liblzma zlib)
barn_part(io LIBS PkgConfig::CODECS)

pkg_check_modules(HTTP_CURL IMPORTED_TARGET libcurl>=7.81)
if(HTTP_CURL_FOUND)
  barn_module(http SOURCES http/read.c http/request.c http/upload.c LIBS PkgConfig::HTTP_CURL)
endif()

find_path(XRDCL_HEADERS XrdCl/XrdClFile.hh PATH_SUFFIXES xrootd)
find_library(XRDCL_LIBRARY XrdCl)
if(XRDCL_HEADERS AND XRDCL_LIBRARY)
  barn_module(xrootd SOURCES xrootd.cc LIBS ${XRDCL_LIBRARY})
  target_include_directories(barn_module_xrootd SYSTEM PRIVATE ${XRDCL_HEADERS})
endif()
