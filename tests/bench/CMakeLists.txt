# Built by `./dev bench`. OpenBLAS is its yardstick, and nothing else needs it.
pkg_check_modules(OPENBLAS QUIET IMPORTED_TARGET openblas)
if(OPENBLAS_FOUND)
  add_executable(bench EXCLUDE_FROM_ALL bench.c levels.c measure.c planning.c ../support/shapes.c)
  target_link_libraries(bench PRIVATE cubesim_core PkgConfig::OPENBLAS)
  target_compile_definitions(bench PRIVATE CUBESIM_PATH="${PROJECT_BINARY_DIR}/cubesim"
                             PATTERNS_PATH="${CMAKE_CURRENT_SOURCE_DIR}/patterns.lua"
                             MODELS_PATH="${CMAKE_CURRENT_SOURCE_DIR}/models")
endif()
