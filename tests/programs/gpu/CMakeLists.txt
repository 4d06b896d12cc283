# One set of scenarios, compiled once and linked with each form of the runtime.
add_library(scenario_code OBJECT scenarios.cu)
target_compile_options(scenario_code PRIVATE -g)
foreach(runtime Static Shared)
  string(TOLOWER scenarios_${runtime} name)
  audit_cuda_program(${name} $<TARGET_OBJECTS:scenario_code>)
  set_target_properties(${name} PROPERTIES CUDA_RUNTIME_LIBRARY ${runtime} LINKER_LANGUAGE CUDA)
  audit_place(${name} ${AUDIT_TEST_DIR} tests)
endforeach()

# Scenarios that go round the runtime.
if(TARGET CUDA::cublas AND TARGET CUDA::cuda_driver)
  add_executable(scenarios_driver driver_scenarios.cpp)
  target_compile_options(scenarios_driver PRIVATE -g -O2 -fomit-frame-pointer -Wall -Wextra)
  target_link_libraries(scenarios_driver PRIVATE
    audit_cuda_headers CUDA::cuda_driver CUDA::cublas ${CMAKE_DL_LIBS})
  audit_place(scenarios_driver ${AUDIT_TEST_DIR} tests)
endif()

add_executable(scenarios_fake fake_scenarios.c)
target_compile_options(scenarios_fake PRIVATE -g)
target_link_libraries(scenarios_fake PRIVATE
  audit_c_settings fake_cuda fake_cudart Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(scenarios_fake PROPERTIES SKIP_BUILD_RPATH ON)
audit_place(scenarios_fake ${AUDIT_TEST_DIR} tests)
add_dependencies(scenarios_fake fake_cupti)

audit_cuda_program(long_runs long_runs.cu)
target_compile_options(long_runs PRIVATE -g)
target_link_libraries(long_runs PRIVATE Threads::Threads)
audit_place(long_runs ${AUDIT_TEST_DIR} tests)

add_executable(ways_in_lazy ways_in.c)
add_executable(ways_in_now ways_in.c)
add_library(ways_in_plugin MODULE ways_in.c)
target_link_options(ways_in_lazy PRIVATE LINKER:-z,lazy)
target_link_options(ways_in_now PRIVATE LINKER:-z,now LINKER:-z,relro)
set_target_properties(ways_in_now ways_in_plugin PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
foreach(target ways_in_lazy ways_in_now ways_in_plugin)
  target_compile_options(${target} PRIVATE -g)
  target_link_libraries(${target} PRIVATE audit_c_settings fake_cuda Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES SKIP_BUILD_RPATH ON)
  audit_place(${target} ${AUDIT_TEST_DIR} tests)
endforeach()
