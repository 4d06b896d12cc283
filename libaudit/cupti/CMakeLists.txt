# The shim that records a program on a GPU, through CUPTI.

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
