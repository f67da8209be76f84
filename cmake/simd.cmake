# Options for the files that loop over tensor elements. None of them changes a result. The same
# bytes are read there as several types, hence no strict aliasing.
file(GLOB_RECURSE element_loops CONFIGURE_DEPENDS sim/values/*.c)
list(APPEND element_loops base/tensor/numeric.c base/tensor/random_block.c frontend/eval/elementwise.c
     frontend/eval/matmul.c frontend/eval/watch.c)
string(COMPARE NOTEQUAL "${CUBESIM_SANITIZE}" "" sanitized)
set_property(SOURCE ${element_loops} APPEND PROPERTY COMPILE_OPTIONS
             $<$<NOT:$<OR:$<CONFIG:Debug>,$<BOOL:${sanitized}>>>:-O3>
             -fno-math-errno -fno-trapping-math -fno-strict-aliasing)

# These run only where host_simd_level() has found their instructions.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_options -mavx2 -mfma -mf16c -mtune=haswell)
  set(avx512_options ${avx2_options} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  set(avx512_vnni_options ${avx512_options} -mavx512vnni)
  foreach(target avx2 avx512 avx512_vnni)
    set_property(SOURCE sim/values/simd/${target}.c APPEND PROPERTY COMPILE_OPTIONS
                 ${${target}_options})
  endforeach()
endif()
