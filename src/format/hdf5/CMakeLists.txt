file(GLOB sources CONFIGURE_DEPENDS *.c write/*.c)
barn_part(hdf5 SOURCES ${sources})
barn_register(formats hdf5)
barn_register(sinks hdf5)
set_source_files_properties(filters.c ids.c lists.c reader.c values.c write/events.c write/packing.c
                            PROPERTIES COMPILE_OPTIONS -O3)

pkg_check_modules(HDF5 IMPORTED_TARGET hdf5)
pkg_check_modules(LZF IMPORTED_TARGET liblzf)
if(HDF5_FOUND AND LZF_FOUND)
  barn_module(hdf5 SOURCES library/library.c LIBS PkgConfig::HDF5 PkgConfig::LZF)
endif()
