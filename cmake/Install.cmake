# What `make install` and the Debian package hold.

include(GNUInstallDirs)

file(GLOB describe_sources CONFIGURE_DEPENDS tools/describe/*.c)
add_executable(describe ${describe_sources})
target_link_libraries(describe wick_core)

# All that is installed.
add_custom_target(product ALL)
add_dependencies(product wick)

function(wick_describe format path)
  set(output "${CMAKE_BINARY_DIR}/share/${path}")
  get_filename_component(folder "${path}" DIRECTORY)
  add_custom_command(
    OUTPUT "${output}"
    COMMAND ${CMAKE_COMMAND} -E make_directory "${CMAKE_BINARY_DIR}/share/${folder}"
    COMMAND describe ${format} "${output}"
    DEPENDS describe
    VERBATIM)
  target_sources(product PRIVATE "${output}")
  install(FILES "${output}" DESTINATION "${CMAKE_INSTALL_DATADIR}/${folder}")
endfunction()

wick_describe(man man/man1/wick.1)
wick_describe(bash bash-completion/completions/wick)
wick_describe(zsh zsh/site-functions/_wick)
wick_describe(fish fish/vendor_completions.d/wick.fish)

install(TARGETS wick)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
# The README is the manual's index. Installed, it lies among the pages that it links to.
set(index "${CMAKE_BINARY_DIR}/share/README.md")
add_custom_command(
  OUTPUT "${index}"
  COMMAND ${CMAKE_COMMAND} -E make_directory "${CMAKE_BINARY_DIR}/share"
  COMMAND sed -e "s|](docs/|](|g" -e "s|](LICENSE)|](copyright)|" "${PROJECT_SOURCE_DIR}/README.md" > "${index}"
  DEPENDS README.md
  VERBATIM)
target_sources(product PRIVATE "${index}")
install(FILES "${index}" DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The wick authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler that records whole stacks from any program")
set(CPACK_PACKAGE_DESCRIPTION
    "wick samples a program with its threads and children, without frame pointers,
a rebuild or root, and shows where the time goes as tables and flame graphs.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/DebianLayout.cmake")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Loaded with dlopen, so the scan for libraries does not see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcapstone4 | libcapstone5, libpfm4, libarchive13t64 | libarchive13, libmicrohttpd12t64 | libmicrohttpd12")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libc6-dbg, libdebuginfod1t64 | libdebuginfod1, libtraceevent1, libcurl3t64-gnutls | libcurl3-gnutls | libcurl4")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "xdg-utils")
include(CPack)
