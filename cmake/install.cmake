# What is installed beside the programs, and the Debian package.

# The program writes its own manual, which it cannot do if it was built for another machine.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(manual ${PROJECT_BINARY_DIR}/manual)
  add_custom_command(OUTPUT ${manual}/commands.md DEPENDS coppice
                     COMMAND ${CMAKE_COMMAND} -E rm -rf ${manual}
                     COMMAND coppice __manual ${manual}
                     COMMENT "Writing the manual pages and the completions" VERBATIM)
  add_custom_target(manual_pages ALL DEPENDS ${manual}/commands.md)

  install(DIRECTORY ${manual}/man1 TYPE MAN)
  install(FILES ${manual}/bash/coppice DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES ${manual}/zsh/_coppice DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
  install(FILES ${manual}/fish/coppice.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endif()

# Not under doc/, which container images often leave out. An example that has been run has a data folder.
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/coppice USE_SOURCE_PERMISSIONS
        PATTERN data EXCLUDE PATTERN __pycache__ EXCLUDE)
install(DIRECTORY specs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/coppice FILES_MATCHING PATTERN *.json)
install(DIRECTORY docs specs TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC OPTIONAL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The coppice maintainers" CACHE STRING "The Maintainer field of the Debian package")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian/arrange.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS python3) # for some of the examples
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "dependency-aware orchestrator that supervises as Erlang/OTP does")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Coppice runs the services in one YAML file. It starts each when its
dependencies are ready, derives a supervision tree from them, and restarts what
a crash affects. It comes with a terminal view and a web dashboard.")
include(CPack)
