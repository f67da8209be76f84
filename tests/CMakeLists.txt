# Every folder that holds a test_*.c file is one Criterion program: tests/sim/timing builds
# test_sim_timing from all its C files. Helpers shared between folders live in support/.
file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC cubesim_core PkgConfig::CRITERION)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               BINARY_DIR="${PROJECT_BINARY_DIR}")
target_compile_options(test_support PUBLIC -O1)
target_link_options(test_support PUBLIC LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/support/keep_tests.ld)

# A sanitizer's own exit status would pass for cubesim's.
set(sanitizer_options ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=abort_on_error=1)

file(GLOB_RECURSE suites RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS test_*.c)
list(TRANSFORM suites REPLACE "/[^/]*$" "")
list(REMOVE_DUPLICATES suites)
foreach(suite IN LISTS suites)
  string(REPLACE "/" "_" name ${suite})
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.c)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE test_support)
  if(suite MATCHES "^(driver|reports|traces|docs)")
    add_dependencies(test_${name} cubesim)
  endif()
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 FAIL_REGULAR_EXPRESSION "Tested: 0 "
                                          ENVIRONMENT "${sanitizer_options}")
endforeach()

target_link_libraries(test_driver_api PRIVATE cubesim_shared)
target_compile_definitions(test_driver_api PRIVATE SANITIZERS="${CUBESIM_SANITIZE}")
add_dependencies(test_driver_api manual)

# ./dev compat builds this program itself. The target gives the linters its compile command.
add_library(compat_program OBJECT compat/every_call.c)
target_include_directories(compat_program PRIVATE ${PROJECT_SOURCE_DIR})
