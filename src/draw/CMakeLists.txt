if(EXISTS ${PROJECT_SOURCE_DIR}/src/lang/CMakeLists.txt)
  barn_part(draw)
endif()
