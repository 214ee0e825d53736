# The sanitizers want the same functions for themselves.
if(NOT BARN_SANITIZE)
  add_library(inject_faults MODULE inject.c)
  target_link_libraries(inject_faults PRIVATE ${CMAKE_DL_LIBS})
  add_library(like_nfs MODULE like_nfs.c)
  set_target_properties(inject_faults like_nfs PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
