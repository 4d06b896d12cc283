add_executable(gate_puppet puppet.c)
target_compile_options(gate_puppet PRIVATE -g -O0)
target_link_libraries(gate_puppet PRIVATE
  audit_c_settings audit_cuda_headers CUDA::cudart_static Threads::Threads ${CMAKE_DL_LIBS})
audit_place(gate_puppet ${AUDIT_TEST_DIR} tests)

audit_cuda_program(gate_regress regress.cu)
audit_place(gate_regress ${AUDIT_TEST_DIR} tests)
