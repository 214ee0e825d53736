# The recipes. The library looks for them from its own place, in the build tree as in an installation.
file(GLOB recipes CONFIGURE_DEPENDS barn/*.barn)
foreach(recipe IN LISTS recipes)
  get_filename_component(name ${recipe} NAME)
  configure_file(${recipe} ${PROJECT_BINARY_DIR}/share/barn/${name} COPYONLY)
endforeach()
install(FILES ${recipes} DESTINATION share/barn)
