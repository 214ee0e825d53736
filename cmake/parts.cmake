# How a directory joins the build. Each part describes itself in its own CMakeLists.txt.

# barn_part(NAME [SOURCES files | FOLDERS folders] [LIBS libraries]): code inside libbarn, as the object library barn_NAME.
# SOURCES defaults to the C files of the directory and of the FOLDERS in it.
function(barn_part name)
  cmake_parse_arguments(ARG "" "" "SOURCES;FOLDERS;LIBS" ${ARGN})
  if(NOT ARG_SOURCES)
    list(TRANSFORM ARG_FOLDERS APPEND /*.c)
    file(GLOB ARG_SOURCES CONFIGURE_DEPENDS *.c ${ARG_FOLDERS})
  endif()
  add_library(barn_${name} OBJECT ${ARG_SOURCES})
  target_link_libraries(barn_${name} PUBLIC barn_private ${ARG_LIBS})
  target_link_libraries(barn PRIVATE barn_${name})
  target_link_libraries(barn_static PUBLIC barn_${name})
endfunction()

add_custom_target(modules)

# barn_module(NAME SOURCES files [LIBS libraries]): lib/barn/NAME.so, which barn_module_symbol loads on first use.
function(barn_module name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBS" ${ARGN})
  add_library(barn_module_${name} MODULE ${ARG_SOURCES})
  target_link_libraries(barn_module_${name} PRIVATE barn barn_private ${ARG_LIBS})
  set_target_properties(barn_module_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} INSTALL_RPATH "$ORIGIN/.."
                                                       LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/barn)
  install(TARGETS barn_module_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/barn)
  add_dependencies(modules barn_module_${name})
endfunction()

# barn_register(LIST NAME): adds the line X(NAME) to the generated header LIST.inc.
function(barn_register list name)
  set_property(GLOBAL APPEND PROPERTY BARN_REGISTRIES ${list})
  set_property(GLOBAL APPEND_STRING PROPERTY BARN_REGISTRY_${list} "X(${name})\n")
endfunction()

function(barn_write_registries)
  get_property(lists GLOBAL PROPERTY BARN_REGISTRIES)
  list(APPEND lists formats)
  list(REMOVE_DUPLICATES lists)
  foreach(list IN LISTS lists)
    get_property(lines GLOBAL PROPERTY BARN_REGISTRY_${list})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${list}.inc CONTENT "${lines}")
  endforeach()
endfunction()

function(barn_add_directories)
  foreach(pattern IN LISTS ARGN)
    file(GLOB lists CONFIGURE_DEPENDS ${pattern}/CMakeLists.txt)
    foreach(list IN LISTS lists)
      get_filename_component(directory ${list} DIRECTORY)
      add_subdirectory(${directory})
    endforeach()
  endforeach()
endfunction()
