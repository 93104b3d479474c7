# CPack runs this on the files of the package, to put them as Debian has them and add what only Debian wants.
set(here ${CMAKE_CURRENT_LIST_DIR})
set(usr ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
set(doc ${usr}/share/doc/coppice)

file(RENAME ${usr}/share/zsh/site-functions ${usr}/share/zsh/vendor-completions)
file(COPY ${here}/coppice@.service DESTINATION ${usr}/lib/systemd/system)
file(MAKE_DIRECTORY ${CPACK_TEMPORARY_DIRECTORY}/etc/coppice ${usr}/share/lintian/overrides)
file(COPY_FILE ${here}/lintian-overrides ${usr}/share/lintian/overrides/coppice)

# The licences of what is compiled in ask that their notices go with it.
file(READ ${here}/copyright copyright)
string(REPEAT = 79 rule)
foreach(package libigraph-dev libuv1-dev libyaml-dev libjansson-dev libstb-dev uthash-dev)
  execute_process(COMMAND dpkg-query --show "--showformat=\${source:Package} \${source:Version}" ${package}
                  OUTPUT_VARIABLE source COMMAND_ERROR_IS_FATAL ANY)
  file(READ /usr/share/doc/${package}/copyright notice)
  string(APPEND copyright "\n${rule}\n${source}, from ${package}\n${rule}\n\n${notice}")
endforeach()
file(WRITE ${doc}/copyright "${copyright}")

if(DEFINED ENV{DEBEMAIL})
  set(CPACK_PACKAGE_CONTACT "$ENV{DEBEMAIL}")
endif()
string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${doc}/changelog "coppice (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
                            "  * CHANGELOG.md, in this folder, lists the changes.\n\n"
                            " -- ${CPACK_PACKAGE_CONTACT}  ${now}\n")

file(GLOB pages ${usr}/share/man/man1/*.1)
execute_process(COMMAND gzip -9n ${pages} ${doc}/changelog COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
