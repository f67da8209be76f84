# embed_files(SYMBOL GLOB...) compiles files into `const EmbeddedFile SYMBOL[]` (base/embedded.h)
# and appends the generated source to EMBEDDED_SOURCES. The build runs this file as a script.
if(CMAKE_SCRIPT_MODE_FILE)
  set(arrays "")
  set(rows "")
  set(index 0)
  # A file is known by its name alone, whatever its folder, and the table is sorted by that.
  list(TRANSFORM FILES REPLACE "^(.*/([^/]*))$" "\\2 \\1" OUTPUT_VARIABLE entries)
  list(SORT entries)
  foreach(entry IN LISTS entries)
    string(REGEX REPLACE "^[^ ]* (.*)$" "\\1" path "${entry}")
    file(READ "${path}" hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    get_filename_component(name "${path}" NAME)
    string(APPEND arrays "static const unsigned char file${index}[] = {${bytes}0};\n")
    string(APPEND rows "    {\"${name}\", (const char *)file${index}, sizeof file${index} - 1},\n")
    math(EXPR index "${index} + 1")
  endforeach()
  file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"\n${arrays}"
                         "const EmbeddedFile ${SYMBOL}[] = {\n${rows}    {0},\n};\n")
  return()
endif()

function(embed_files symbol)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set(output ${PROJECT_BINARY_DIR}/embedded/${symbol}.c)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} "-DFILES=${files}" -DOUTPUT=${output}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Embedding ${symbol}"
    VERBATIM)
  set(EMBEDDED_SOURCES ${EMBEDDED_SOURCES} ${output} PARENT_SCOPE)
endfunction()

# embed_bytecode(GLOB...) does the same for what Lua files compile to; see precompile_lua.c.
function(embed_bytecode)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set(output ${PROJECT_BINARY_DIR}/embedded/embedded_bytecode.c)
  add_executable(precompile_lua ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/precompile_lua.c)
  target_link_libraries(precompile_lua PRIVATE PkgConfig::DEPS)
  # The build itself runs it, also on hosts where a sanitizer cannot start unaided.
  target_compile_options(precompile_lua PRIVATE -fno-sanitize=all)
  target_link_options(precompile_lua PRIVATE -fno-sanitize=all)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/embedded)
  add_custom_command(
    OUTPUT ${output}
    COMMAND precompile_lua ${output} ${files}
    DEPENDS precompile_lua ${files}
    COMMENT "Embedding embedded_bytecode"
    VERBATIM)
  set(EMBEDDED_SOURCES ${EMBEDDED_SOURCES} ${output} PARENT_SCOPE)
endfunction()
