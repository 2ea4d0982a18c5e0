# Embeds the viewer's page as viewer_html, viewer_script and viewer_style.

# Debian 12's Preact is version 8, which has no hooks, so it comes from npm. An earlier `npm ci` serves too.
set(preact_root "${PROJECT_SOURCE_DIR}")
if(NOT EXISTS "${preact_root}/node_modules/preact")
  find_program(NPM npm REQUIRED)
  set(preact_root "${CMAKE_BINARY_DIR}/npm")
  set(manifests package.json package-lock.json .npmrc)
  list(TRANSFORM manifests PREPEND "${PROJECT_SOURCE_DIR}/")
  add_custom_command(
    OUTPUT "${preact_root}/node_modules/preact/package.json"
    COMMAND ${CMAKE_COMMAND} -E make_directory "${preact_root}"
    COMMAND ${CMAKE_COMMAND} -E copy ${manifests} "${preact_root}"
    COMMAND "${NPM}" ci --omit=dev --prefer-offline --loglevel=error --prefix "${preact_root}"
    DEPENDS ${manifests}
    COMMENT "Fetching Preact"
    VERBATIM)
endif()

include(GNUInstallDirs)
install(FILES "${preact_root}/node_modules/preact/LICENSE" DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright.preact)

wick_embed(wick_core viewer_html viewer/app/index.html)
wick_embed_bundle(wick_core viewer_style viewer/app/app.css)
wick_embed_bundle(wick_core viewer_script viewer/app/main.tsx PACKAGE "${preact_root}/node_modules/preact")
