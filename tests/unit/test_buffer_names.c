#include "report/buffer_origin.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void a_line_that_allocates_names_its_variable(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"cudaMalloc(&d_a, n);", "d_a"},
        {"CHECK(cudaMalloc((void **)&grid->cells[i + 1], n));", "grid->cells[i + 1]"},
        {"err = cudaMalloc(reinterpret_cast<void **>(&(s.x)), n);", "s.x"},
        {"if (cudaMallocManaged<float>(&u, n) != cudaSuccess)", "u"},
        {"cuMemAlloc(out, bytes);", "out"},
        {"cudaHostRegister(static_cast<void *>(table), n, 0);", "table"},
        {"gpu_alloc((void**) &flux, n);", "flux"},
        {"float *d_x = device_array<float>(n);", "d_x"},
        {"thrust::device_vector<float> keys(n);", "keys"},
        {"const thrust::device_vector<pair<int, int>> pairs = host;", "pairs"},
        {"DeviceBuffer scratch{n};", "scratch"},
        {"this->values.resize(n);", "values"},
        {"cudaMalloc(&a, n); cudaMalloc(&b, n);", "a or b"},
        {"if (cudaMalloc(&a, n)) cudaMallocManaged(&a, n);", "a"},
        {"/* was cudaMalloc(&old, 1) */ cudaMalloc(&e, n); // cudaMalloc(&f, n);", "e"},
        {"ALLOCATE(state%u_d(n, n))", "state%u_d"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *variable = allocated_variable(cases[i][0]);
        assert_string_equal(variable != NULL ? variable : cases[i][0], cases[i][1]);
    }
}

static void other_lines_name_nothing(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "status = cudaMalloc(",
        "solve(grid, n);",
        "solve(grid, n); // x = 1",
        "return make_buffer(n);",
        "thrust::sort(keys.begin(), keys.end());",
        "int main(int argc, char **argv)",
        "",
        NULL,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *variable = allocated_variable(cases[i]);
        assert_string_equal(variable != NULL ? variable : "", "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_that_allocates_names_its_variable),
        cmocka_unit_test(other_lines_name_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
