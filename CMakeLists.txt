cmake_minimum_required(VERSION 3.18)
project(wick VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
add_compile_definitions(_GNU_SOURCE WICK_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wstrict-prototypes
                    -Wmissing-prototypes -Wformat=2 -Wundef -Wvla -Wwrite-strings)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET libdw libelf libzstd liblzma libdeflate yajl)

file(GLOB core_sources CONFIGURE_DEPENDS src/*/*.c)
list(FILTER core_sources EXCLUDE REGEX "src/cli/main.c$")
add_library(wick_core STATIC ${core_sources})
target_include_directories(wick_core PUBLIC src)
target_link_libraries(wick_core PUBLIC PkgConfig::LIBS iberty m Threads::Threads)

include(cmake/Embed.cmake)

add_executable(wick src/cli/main.c)
target_link_libraries(wick wick_core)

enable_testing()
file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/*_test.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} wick_core cmocka)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
