# A driver, a runtime and a CUPTI that need no GPU, so that tests can drive the real shim. A test
# program links fake_cuda and is run with the environment that tests/support/fake.py gives.

cuda_name_list(generated/driver_callbacks.inc cupti_driver_cbid.h
               "CUPTI_DRIVER_TRACE_CBID_(cu[A-Za-z0-9_]+)")

foreach(library cuda cudart cupti)
  file(GLOB sources CONFIGURE_DEPENDS ${library}/*.c)
  add_library(fake_${library} SHARED ${sources})
  target_include_directories(fake_${library} PRIVATE . ${CMAKE_CURRENT_BINARY_DIR}/generated
                             ${PROJECT_BINARY_DIR}/libaudit/gpu/generated)
  target_link_libraries(fake_${library} PUBLIC audit_cuda_headers
                        PRIVATE audit_c_settings Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(fake_${library} PROPERTIES OUTPUT_NAME ${library})
  audit_place(fake_${library} ${AUDIT_TEST_DIR}/fake tests)
endforeach()
set_target_properties(fake_cuda PROPERTIES SUFFIX .so.1)
set_target_properties(fake_cupti PROPERTIES SUFFIX .so.13)
# It has a name of its own, so that other programs on the same search path find the real runtime.
set_target_properties(fake_cudart PROPERTIES SUFFIX -fake.so)
# The real driver calls its own functions directly too.
target_link_options(fake_cuda PRIVATE LINKER:-Bsymbolic)
