# `cpack` makes a Debian package and an archive that runs wherever it is unpacked.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME ${AUDIT_PACKAGE_NAME})
set(CPACK_PACKAGE_FILE_NAME ${AUDIT_PACKAGE_NAME}-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
string(CONCAT CPACK_PACKAGE_DESCRIPTION
    "A profiler and CI gate for unmodified CUDA programs. It uses the CUPTI that the\n"
    "program or the CUDA toolkit has, and has nothing to do with Linux's audit daemon.")
if(NOT CPACK_PACKAGE_CONTACT)
  set(CPACK_PACKAGE_CONTACT "Local build <root@localhost>")
endif()
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/Stage.cmake)
set(CPACK_OBJDUMP_EXECUTABLE ${CMAKE_OBJDUMP})
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The libcuda.so.1 that one of our libraries needs is the dry run's, so no driver is a dependency.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/own-driver)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/own-driver)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/${AUDIT_LIB_DIR}/libaudit-dry.so
     ${PROJECT_BINARY_DIR}/own-driver/libcuda.so.1 SYMBOLIC)
if(AUDIT_WITH_CUDA)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libunwind8) # opened, not linked
endif()

include(CPack)
