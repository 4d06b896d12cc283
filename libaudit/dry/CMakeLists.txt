# The stand-in for the CUDA runtime that `audit run --dry-run` preloads.

# hook/driver_exports.c exports each public function of the driver. The names come from cuda.h.
find_file(AUDIT_DRIVER_HEADER cuda.h REQUIRED HINTS ${CUDAToolkit_INCLUDE_DIRS})
file(READ ${AUDIT_DRIVER_HEADER} header)
set(lead "CUDAAPI[ \n]+|#define +cu[A-Za-z0-9_]+ +")
string(REGEX MATCHALL "(${lead})cu[A-Z][A-Za-z0-9_]+|cu[A-Z][A-Za-z0-9]+_v[0-9]" names "${header}")
list(TRANSFORM names REPLACE "${lead}" "")
string(REGEX MATCHALL "_PT[DS][SZ]\\(cu[A-Za-z0-9_]+" per_thread_names "${header}")
list(TRANSFORM per_thread_names REPLACE "_PTDS\\((.*)" "\\1_ptds")
list(TRANSFORM per_thread_names REPLACE "_PTSZ\\((.*)" "\\1_ptsz")
# The table of calls may be newer than the header.
file(READ ../calls/calls.def table)
string(REGEX MATCHALL "CALL_13_2\\(cu[A-Za-z0-9_]+" newer_names "${table}")
list(TRANSFORM newer_names REPLACE ".*\\((.*)" "\\1;\\1_ptsz")
list(APPEND names ${newer_names} ${per_thread_names} cuProfilerInitialize cuProfilerStart cuProfilerStop)
list(REMOVE_DUPLICATES names)
list(JOIN names ")\nEXPORT(" rows)
file(CONFIGURE OUTPUT driver_functions.inc CONTENT "EXPORT(${rows})\n")

# With NVML's soname, it answers every request for NVML.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS nvml/functions.txt)
file(STRINGS nvml/functions.txt names REGEX "^[A-Z]")
list(JOIN names " " names)
string(REGEX REPLACE "([^ ]+) ?" "UNSUPPORTED(nvml\\1)\n" rows "${names}")
file(CONFIGURE OUTPUT nvml_functions.inc CONTENT "${rows}")
add_library(audit_nvml MODULE nvml/nvml.c nvml/unsupported.c)
target_include_directories(audit_nvml PRIVATE .. ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(audit_nvml PRIVATE audit_c_settings)
set_target_properties(audit_nvml PROPERTIES OUTPUT_NAME audit-nvml)
target_link_options(audit_nvml PRIVATE LINKER:-soname,libnvidia-ml.so.1)
audit_place(audit_nvml ${AUDIT_LIB_DIR})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(nvml|alias)/[^/]*$")
add_library(audit_dry MODULE ${sources})
target_include_directories(audit_dry PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(audit_dry PRIVATE CUDA_ENABLE_DEPRECATED)
target_link_libraries(audit_dry PRIVATE audit_shim_settings audit_calls audit_loading audit_recorder)
# With the driver's soname, it answers every request for the driver, whether or not there is one.
target_link_options(audit_dry PRIVATE LINKER:-soname,libcuda.so.1)
set_target_properties(audit_dry PROPERTIES OUTPUT_NAME audit-dry)
audit_place(audit_dry ${AUDIT_LIB_DIR})

add_library(audit_alias MODULE alias/alias.c)
add_dependencies(audit_alias audit_dry)
target_link_options(audit_alias PRIVATE LINKER:-soname,libcuda.so LINKER:--no-as-needed $<TARGET_FILE:audit_dry>)
set_target_properties(audit_alias PROPERTIES OUTPUT_NAME audit-alias)
audit_place(audit_alias ${AUDIT_LIB_DIR})
