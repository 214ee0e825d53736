# The library, its headers, the pkg-config file and the CMake package.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/barn)
install(TARGETS barn EXPORT barn LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/barn DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT barn NAMESPACE barn:: FILE barnConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(barnConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/barnConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_prefix /prefix/${CMAKE_INSTALL_LIBDIR}/pkgconfig /prefix)
configure_file(cmake/barn.pc.in barn.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/barn.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
