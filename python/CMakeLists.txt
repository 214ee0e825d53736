# The package's structs and prototypes come from the headers, and lie beside the library that they describe.
find_package(Python3 QUIET COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  return()
endif()
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*/*.h)
set(generator ${CMAKE_CURRENT_SOURCE_DIR}/generate_bindings.py)
set(bindings ${PROJECT_BINARY_DIR}/share/barn/bindings.py)
add_custom_command(OUTPUT ${bindings} DEPENDS ${generator} ${headers}
                   COMMAND Python3::Interpreter ${generator} ${PROJECT_SOURCE_DIR}/include ${bindings})
add_custom_target(bindings ALL DEPENDS ${bindings})
install(FILES ${bindings} DESTINATION share/barn)
