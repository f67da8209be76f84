# add_build_id(OUTPUT FILE...) generates the C file that says which cubesim this is: the version,
# and a hash of the files. Sweeps resume only from runs of the same build, and a commit id would
# miss uncommitted edits. The build runs this file as a script.
if(CMAKE_SCRIPT_MODE_FILE)
  set(hashes "")
  foreach(path IN LISTS FILES)
    file(SHA1 "${path}" hash)
    string(APPEND hashes ${hash})
  endforeach()
  string(SHA1 hash "${hashes}")
  string(SUBSTRING ${hash} 0 12 hash)
  file(WRITE "${OUTPUT}" "const char cubesim_version_text[] = \"${VERSION}\";\n"
                         "const char cubesim_build_text[] = \"${hash}\";\n")
  return()
endif()

function(add_build_id output)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DVERSION=${PROJECT_VERSION} "-DFILES=${ARGN}" -DOUTPUT=${output}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Hashing the sources"
    VERBATIM)
endfunction()
