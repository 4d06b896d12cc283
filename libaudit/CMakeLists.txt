# The two libraries that run inside the user's process. Each links libc alone.

pkg_check_modules(AUDIT_SHIM_HEADERS REQUIRED libunwind libxxhash)

add_library(audit_shim_settings INTERFACE)
target_include_directories(audit_shim_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} include)
target_include_directories(audit_shim_settings SYSTEM INTERFACE ${AUDIT_SHIM_HEADERS_INCLUDE_DIRS})
target_link_libraries(audit_shim_settings INTERFACE
  audit_c_settings audit_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(audit_shim_settings INTERFACE -fno-plt)
target_link_options(audit_shim_settings INTERFACE LINKER:-z,defs LINKER:-z,now LINKER:-z,nodelete)

# Every call passes through many small files. Inlining across them shortens it. The spool's next
# bytes are fetched for writing, which x86 compilers do only when asked.
add_library(audit_hot_settings INTERFACE)
target_link_libraries(audit_hot_settings INTERFACE audit_shim_settings)
target_compile_options(audit_hot_settings INTERFACE $<$<C_COMPILER_ID:GNU>:-flto>
                       $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mprfchw>)
target_link_options(audit_hot_settings INTERFACE $<$<C_COMPILER_ID:GNU>:-flto=auto>)
# Large tables have a larger alignment, so sorting by it gathers the small variables on a few pages.
# gold cannot do that.
include(CheckLinkerFlag)
check_linker_flag(C LINKER:--sort-section=alignment AUDIT_LINKER_SORTS)
target_compile_options(audit_hot_settings INTERFACE -fdata-sections)
target_link_options(audit_hot_settings INTERFACE -fdata-sections
                    $<$<BOOL:${AUDIT_LINKER_SORTS}>:LINKER:--sort-section=alignment>)

set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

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

target_include_directories(audit_shim_settings INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_subdirectory(calls)
add_subdirectory(loading)
add_subdirectory(recorder)
add_subdirectory(gpu)
add_subdirectory(dry)
