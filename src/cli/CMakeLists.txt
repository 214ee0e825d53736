# Each verb_NAME.c is a verb. The other files are what the verbs share.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  if(source MATCHES "/verb_([a-z]+)\\.c$")
    barn_register(verbs ${CMAKE_MATCH_1})
  endif()
endforeach()
set_property(GLOBAL APPEND PROPERTY BARN_REGISTRIES verbs)

add_executable(barn_command ${sources})
target_link_libraries(barn_command PRIVATE barn barn_private)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(barn_command PROPERTIES OUTPUT_NAME barn RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                              INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS barn_command RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})

# The command writes its own manual page and completion script.
if(NOT CMAKE_CROSSCOMPILING AND NOT BARN_SANITIZE AND NOT SKBUILD)
  add_custom_command(TARGET barn_command POST_BUILD BYPRODUCTS barn.1 barn.bash
                     COMMAND barn_command manual > barn.1 COMMAND barn_command completion > barn.bash)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/barn.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/barn.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
          RENAME barn)
endif()
