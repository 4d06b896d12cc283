# Programs to be profiled. They are plain C++ wherever they can be, which compiles several times
# faster than CUDA C++, and they use the static CUDA runtime, as nvcc does by default.

# audit_host_settings(TARGET): warnings, and debug information, since reports name these lines.
function(audit_host_settings target)
  target_compile_options(${target} PRIVATE -g
    $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow $<$<BOOL:${AUDIT_WERROR}>:-Werror>>)
endfunction()

# audit_workload(TARGET SOURCE LIBRARY...)
function(audit_workload target source)
  audit_cuda_program(${target} ${source})
  audit_host_settings(${target})
  target_link_libraries(${target} PRIVATE ${ARGN})
  audit_place(${target} ${AUDIT_WORKLOAD_DIR})
  add_dependencies(workloads ${target})
endfunction()

# audit_workload_script(FILE): puts a script beside the programs.
function(audit_workload_script file)
  get_filename_component(name ${file} NAME)
  configure_file(${file} ${PROJECT_BINARY_DIR}/${AUDIT_WORKLOAD_DIR}/${name} COPYONLY)
  install(PROGRAMS ${file} DESTINATION ${AUDIT_WORKLOAD_DIR})
endfunction()

add_custom_target(workloads)
foreach(folder common heat saxpy poisson gemm pitfalls mpi openacc pytorch)
  add_subdirectory(${folder})
endforeach()
