# The sanitizers want the same functions for themselves.
if(NOT BARN_SANITIZE)
  add_library(inject_faults MODULE inject.c)
  target_link_libraries(inject_faults PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(inject_faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
