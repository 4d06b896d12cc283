audit_cuda_program(habits habits.cu)
# So that each line has one stack, with its own frame in it.
target_compile_options(habits PRIVATE -Xcompiler=-fno-optimize-sibling-calls,-fno-tree-loop-optimize)
audit_place(habits ${AUDIT_TEST_DIR} tests)

add_library(skipping_clock MODULE clock.c)
target_compile_definitions(skipping_clock PRIVATE _GNU_SOURCE)
audit_place(skipping_clock ${AUDIT_TEST_DIR} tests)
