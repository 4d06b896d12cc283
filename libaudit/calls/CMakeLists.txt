# The table of driver calls and the record builder, which both libraries link.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(audit_calls OBJECT ${sources})
target_link_libraries(audit_calls PUBLIC audit_shim_settings PRIVATE audit_hot_settings)
