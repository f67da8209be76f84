cmake_minimum_required(VERSION 3.22)
project(cubesim VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Cycle-level simulator of Ascend-style NPUs")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Assertions stay on: a broken invariant must stop a run, not colour its numbers.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")

option(BUILD_TESTING "Build the tests, where Criterion is installed" ON)
option(CUBESIM_WERROR "Treat compiler warnings as errors" $ENV{CUBESIM_WERROR})
set(CUBESIM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

# Contraction would fuse a multiply and an add on some hosts only, and change bits.
add_compile_options(-ffp-contract=off -ffunction-sections -Wall -Wextra)
add_compile_definitions(_GNU_SOURCE)
add_link_options(-Wl,--gc-sections)
if(CUBESIM_WERROR)
  add_compile_options(-Werror)
endif()
if(CUBESIM_SANITIZE)
  # Instrumented code takes far longer to optimise fully than it saves in the tests.
  add_compile_options(-O1 -fsanitize=${CUBESIM_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${CUBESIM_SANITIZE})
endif()
set(CUBESIM_STRICT_WARNINGS -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(DEPS REQUIRED IMPORTED_TARGET sqlite3 lua5.4 sleef inih jansson libxxhash libzip)
find_library(CSV_LIBRARY csv REQUIRED)

include(cmake/embed.cmake)
embed_files(embedded_chips isa/chip/*.ini)
embed_files(embedded_kernels frontend/kernels/*/*.lua frontend/models/*.lua)
embed_files(embedded_lua frontend/lua/runtime/*.lua)
embed_bytecode(frontend/kernels/*/*.lua frontend/models/*.lua frontend/lua/runtime/*.lua)
embed_files(embedded_sql traces/sql/*.sql)
embed_files(embedded_web reports/web/*.html reports/web/*.css reports/web/*.js)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
     base/*.c isa/*.c frontend/*.c sim/*.c traces/*.c reports/*.c driver/*.c)
list(FILTER core_sources EXCLUDE REGEX "/driver/(api|cli)/[^/]*$")
file(GLOB_RECURSE core_headers CONFIGURE_DEPENDS
     base/*.h isa/*.h frontend/*.h sim/*.h traces/*.h reports/*.h driver/*.h)
include(cmake/build_id.cmake)
add_build_id(${PROJECT_BINARY_DIR}/build_id.c ${core_sources} ${core_headers} ${EMBEDDED_SOURCES})

add_library(cubesim_core STATIC ${core_sources} ${EMBEDDED_SOURCES} build_id.c)
target_include_directories(cubesim_core PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(cubesim_core PRIVATE ${CUBESIM_STRICT_WARNINGS})
target_link_libraries(cubesim_core PUBLIC PkgConfig::DEPS ${CSV_LIBRARY} Threads::Threads m)

include(cmake/simd.cmake)

file(GLOB calibrate_sources CONFIGURE_DEPENDS tools/calibrate/*.c)
add_executable(calibrate ${calibrate_sources})
target_compile_options(calibrate PRIVATE ${CUBESIM_STRICT_WARNINGS})
target_link_libraries(calibrate PRIVATE cubesim_core)

file(GLOB cli_sources CONFIGURE_DEPENDS driver/cli/*.c)
add_executable(cubesim ${cli_sources})

# Only what driver/cubesim.h declares is visible from outside.
file(GLOB api_sources CONFIGURE_DEPENDS driver/api/*.c)
add_library(cubesim_shared SHARED ${api_sources})
set_target_properties(cubesim_shared PROPERTIES OUTPUT_NAME cubesim EXPORT_NAME cubesim
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_options(cubesim_shared PRIVATE LINKER:--exclude-libs,ALL)

foreach(product cubesim cubesim_shared)
  target_compile_options(${product} PRIVATE ${CUBESIM_STRICT_WARNINGS})
  target_link_libraries(${product} PRIVATE cubesim_core)
endforeach()

include(cmake/install.cmake)

if(BUILD_TESTING)
  pkg_check_modules(CRITERION IMPORTED_TARGET criterion)
  if(CRITERION_FOUND)
    enable_testing()
    add_subdirectory(tests)
  else()
    message(STATUS "Criterion is not installed, so the tests are left out")
  endif()
  add_subdirectory(tests/bench)
  add_subdirectory(tests/fuzz)
endif()
