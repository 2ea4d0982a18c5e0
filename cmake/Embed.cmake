# Puts files inside the binary, so that an installed wick needs nothing beside it.

# Makes the bytes of `file` available to C as
#     extern const char SYMBOL[];       // followed by a zero byte
#     extern const size_t SYMBOL_size;  // without that byte
function(wick_embed target symbol file)
  get_filename_component(file "${file}" ABSOLUTE)
  set(source "${CMAKE_BINARY_DIR}/embedded/${symbol}.c")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/BytesToC.cmake")
  add_custom_command(
    OUTPUT "${source}"
    COMMAND ${CMAKE_COMMAND} "-DINPUT=${file}" "-DOUTPUT=${source}" -DSYMBOL=${symbol} -P "${script}"
    DEPENDS "${file}" "${script}"
    VERBATIM)
  target_sources(${target} PRIVATE "${source}")
endfunction()

# Bundles `entry` (TypeScript or CSS under viewer/) with its imports, and embeds the result as wick_embed
# does. PACKAGE is the folder of an npm package that it imports. Further arguments go to esbuild.
function(wick_embed_bundle target symbol entry)
  find_program(ESBUILD esbuild REQUIRED)
  get_filename_component(entry "${entry}" ABSOLUTE)
  file(GLOB_RECURSE inputs CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/viewer/*")
  cmake_parse_arguments(PARSE_ARGV 3 arg "" PACKAGE "")
  if(arg_PACKAGE)
    get_filename_component(modules "${arg_PACKAGE}" DIRECTORY)
    list(APPEND inputs "${arg_PACKAGE}/package.json")
  endif()
  set(bundle "${CMAKE_BINARY_DIR}/embedded/${symbol}.bundle")
  add_custom_command(
    OUTPUT "${bundle}"
    COMMAND ${CMAKE_COMMAND} -E env "NODE_PATH=${modules}"
            "${ESBUILD}" "${entry}" --bundle --minify --target=es2020 --log-level=warning
            "--outfile=${bundle}" ${arg_UNPARSED_ARGUMENTS}
    DEPENDS ${inputs}
    VERBATIM)
  wick_embed(${target} ${symbol} "${bundle}")
endfunction()
