# Each fuzz_*.c is one libFuzzer program, built by `./dev fuzz`. Any other build only knows how to
# compile them, which is what lint needs.
file(GLOB targets RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS fuzz_*.c)
list(TRANSFORM targets REPLACE "\\.c$" "")
add_library(fuzz_harness OBJECT EXCLUDE_FROM_ALL harness.c edits.c)
target_link_libraries(fuzz_harness PUBLIC cubesim_core)
foreach(target IN LISTS targets)
  add_executable(${target} EXCLUDE_FROM_ALL ${target}.c)
  target_link_libraries(${target} PRIVATE fuzz_harness)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
endforeach()
