# Watches the loader, and reads symbols, for both libraries.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(audit_loading OBJECT ${sources})
target_link_libraries(audit_loading PUBLIC audit_shim_settings)
