# What `cmake --install` and `cpack -G DEB` deliver. Every installed file finds the others by
# relative paths, so the prefix may be chosen at install time.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# A wheel holds the program, and the library inside the package. A wheel cannot hold links, so there
# the library has no versioned name.
if(SKBUILD)
  set_property(TARGET cubesim_shared PROPERTY VERSION)
  set_property(TARGET cubesim_shared PROPERTY SOVERSION)
  install(TARGETS cubesim DESTINATION ${SKBUILD_SCRIPTS_DIR})
  install(TARGETS cubesim_shared DESTINATION cubesim)
  return()
endif()

install(TARGETS cubesim)
install(TARGETS cubesim_shared EXPORT cubesim INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES driver/cubesim.h TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cubesim)
write_basic_package_version_file(cubesim-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT cubesim NAMESPACE cubesim:: FILE cubesim-config.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/cubesim-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/cubesim.pc.in cubesim.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cubesim.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC)

# The program prints these two from its own tables.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(
    OUTPUT cubesim.1 cubesim.bash
    COMMAND cubesim help man > cubesim.1
    COMMAND cubesim help completion > cubesim.bash
    DEPENDS cubesim
    COMMENT "Writing the man page and bash completion")
  add_custom_target(manual ALL DEPENDS cubesim.1 cubesim.bash)
  install(FILES ${PROJECT_BINARY_DIR}/cubesim.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_BINARY_DIR}/cubesim.bash RENAME cubesim
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

file(CONFIGURE OUTPUT triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The cubesim maintainers")
set(CPACK_PACKAGE_DESCRIPTION
    "Tells whether a kernel is right, how long it takes and why, with no device or vendor SDK.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers)
include(CPack)
