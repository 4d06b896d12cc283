# The shim that records a program on a GPU.

# cupti_profiler_host.h includes <string> without using it, which C would not survive.
file(CONFIGURE OUTPUT generated/string CONTENT "")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(audit_shim MODULE ${sources})
set_target_properties(audit_shim PROPERTIES OUTPUT_NAME audit-shim)
target_include_directories(audit_shim PRIVATE . ${CMAKE_CURRENT_BINARY_DIR}/generated)
get_filename_component(toolkit ${CUDAToolkit_BIN_DIR} DIRECTORY)
set_source_files_properties(cupti/search.c PROPERTIES COMPILE_DEFINITIONS BUILD_TOOLKIT="${toolkit}")
target_link_libraries(audit_shim PRIVATE audit_calls audit_loading audit_recorder audit_hot_settings)
set_source_files_properties(hook/thunks.c PROPERTIES COMPILE_OPTIONS -fno-lto)
audit_place(audit_shim ${AUDIT_LIB_DIR})
