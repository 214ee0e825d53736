file(GLOB sources CONFIGURE_DEPENDS *.c write/*.c)
barn_part(hdf5 SOURCES ${sources})
barn_register(formats hdf5)
barn_register(sinks hdf5)
set_source_files_properties(filters.c ids.c lists.c reader.c values.c write/events.c write/packing.c
                            PROPERTIES COMPILE_OPTIONS -O3)

# Debian's HDF5 is where pkg-config says. That of conda-forge has no file for pkg-config, and is in the usual places.
pkg_check_modules(HDF5 QUIET hdf5)
find_path(HDF5_HEADERS hdf5.h HINTS ${HDF5_INCLUDE_DIRS})
find_library(HDF5_LIBRARY hdf5 HINTS ${HDF5_LIBRARY_DIRS})
pkg_check_modules(LZF IMPORTED_TARGET liblzf)
if(HDF5_HEADERS AND HDF5_LIBRARY AND LZF_FOUND)
  barn_module(hdf5 SOURCES library/library.c LIBS ${HDF5_LIBRARY} PkgConfig::LZF)
  target_include_directories(barn_module_hdf5 SYSTEM PRIVATE ${HDF5_HEADERS})
endif()
