# The shim that records a program on a GPU, through CUPTI.

# cuda_name_list(OUTPUT HEADER PATTERN): writes X(name, value) for each enumerator of a toolkit
# header that matches. PATTERN's one group is the name.
function(cuda_name_list output header pattern)
  find_file(path ${header} NO_CACHE REQUIRED NO_DEFAULT_PATH
            PATHS ${CUDAToolkit_INCLUDE_DIRS} ${AUDIT_CUPTI_INCLUDE_DIR})
  set(enumerator "^ *${pattern} *= *([0-9]+) *(,.*)?$")
  file(STRINGS ${path} rows REGEX "${enumerator}")
  list(TRANSFORM rows REPLACE "${enumerator}" "X(\\1, \\2)")
  list(JOIN rows "\n" rows)
  file(CONFIGURE OUTPUT ${output} CONTENT "${rows}\n")
endfunction()

cuda_name_list(generated/runtime_errors.inc driver_types.h "(cudaError[A-Za-z]+)")
cuda_name_list(generated/driver_errors.inc cuda.h "(CUDA_ERROR_[A-Z_]+)")

# cupti_profiler_host.h includes <string> without using it, which C would not survive.
file(CONFIGURE OUTPUT generated/string CONTENT "")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(audit_shim MODULE ${sources})
set_target_properties(audit_shim PROPERTIES OUTPUT_NAME audit-shim)
target_include_directories(audit_shim PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
get_filename_component(toolkit ${CUDAToolkit_BIN_DIR} DIRECTORY)
set_source_files_properties(search.c PROPERTIES COMPILE_DEFINITIONS BUILD_TOOLKIT="${toolkit}")
target_link_libraries(audit_shim PRIVATE audit_recorder audit_shim_settings)
# Every call passes through several small files. Inlining across them shortens it.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  target_compile_options(audit_shim PRIVATE -flto)
  target_link_options(audit_shim PRIVATE -flto=auto)
endif()
audit_place(audit_shim ${AUDIT_LIB_DIR})
