# One CTest entry for each file of tests.

function(wick_add_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set(environment "WICK=$<TARGET_FILE:wick>" PYTHONDONTWRITEBYTECODE=1)
  if(WICK_SANITIZE)
    # The sanitizers' usual status, 1, would pass for a failure that a test expects.
    list(APPEND environment WICK_SANITIZED=1 ASAN_OPTIONS=exitcode=86 UBSAN_OPTIONS=exitcode=86:print_stacktrace=1)
  endif()
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)
endfunction()

file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/*_test.c)
foreach(source ${unit_tests})
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} wick_core cmocka)
  # cmocka hands every test a state, which few of them need.
  target_compile_options(${name} PRIVATE -Wno-unused-parameter)
  wick_add_test(${name} ${name})
endforeach()

file(GLOB cli_tests CONFIGURE_DEPENDS tests/cli/test_*.py)
foreach(source ${cli_tests})
  get_filename_component(name "${source}" NAME_WE)
  wick_add_test(${name} python3 -m unittest discover -v -s "${PROJECT_SOURCE_DIR}/tests/cli" -p ${name}.py)
  if(name MATCHES "^test_record")
    # What a recording sees depends on having the CPUs to itself.
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
  endif()
endforeach()

file(GLOB browser_tests CONFIGURE_DEPENDS tests/browser/*.test.mjs)
foreach(source ${browser_tests})
  get_filename_component(name "${source}" NAME_WE)
  wick_add_test(browser_${name} node --test "${source}")
endforeach()

# Programs through which the end-to-end tests reach parts of wick.
file(GLOB drivers CONFIGURE_DEPENDS tests/drivers/*.c)
foreach(source ${drivers})
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} wick_core)
endforeach()
