file(GLOB recorder_sources CONFIGURE_DEPENDS *.c)
add_library(audit_recorder OBJECT ${recorder_sources})
target_link_libraries(audit_recorder PUBLIC audit_shim_settings PRIVATE audit_hot_settings)

# The library is preloaded, so a thread's variables can be one load away, with no call to the loader.
target_compile_options(audit_recorder PUBLIC -ftls-model=initial-exec)
