#include "solver.h"

#include <initializer_list>

namespace
{

constexpr int SIDE = 512, CELLS = SIDE * SIDE, THREADS = 256, BLOCKS = CELLS / THREADS;
constexpr int ITERATIONS_PER_SOLVE = 500; // fewer than it takes to converge

struct Fields {
    double *solution, *residual, *direction, *product, *sums;
};

__device__ int cell()
{
    return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
}

__device__ void store_block_sum(double term, double *sums)
{
    __shared__ double terms[THREADS];
    terms[threadIdx.x] = term;
    for (unsigned half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            terms[threadIdx.x] += terms[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        sums[blockIdx.x] = terms[0];
}

__global__ void start(Fields fields)
{
    fields.solution[cell()] = 0;
    fields.residual[cell()] = fields.direction[cell()] = 1;
}

__global__ void apply_laplacian(Fields fields)
{
    const int i = cell(), column = i % SIDE;
    const double *p = fields.direction;
    fields.product[i] = 4 * p[i] - (column > 0 ? p[i - 1] : 0) -
                        (column < SIDE - 1 ? p[i + 1] : 0) - (i >= SIDE ? p[i - SIDE] : 0) -
                        (i < CELLS - SIDE ? p[i + SIDE] : 0);
    store_block_sum(p[i] * fields.product[i], fields.sums);
}

__global__ void advance(Fields fields, double alpha)
{
    const int i = cell();
    fields.solution[i] += alpha * fields.direction[i];
    fields.residual[i] -= alpha * fields.product[i];
    store_block_sum(fields.residual[i] * fields.residual[i], fields.sums);
}

__global__ void turn(Fields fields, double beta)
{
    fields.direction[cell()] = fields.residual[cell()] + beta * fields.direction[cell()];
}

__global__ void add_up(double *sums)
{
    double term = 0;
    for (int i = cell(); i < BLOCKS; i += THREADS)
        term += sums[i];
    store_block_sum(term, sums);
}

Fields allocate()
{
    Fields fields;
    for (double **field :
         {&fields.solution, &fields.residual, &fields.direction, &fields.product, &fields.sums})
        CHECK(cudaMalloc(field, CELLS * sizeof(double)));
    return fields;
}

double total(double *sums)
{
    double sum = 0;
    add_up<<<1, THREADS>>>(sums);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(&sum, sums, sizeof sum, cudaMemcpyDeviceToHost));
    return sum;
}

} // namespace

void solver_iterate()
{
    static const Fields fields = allocate();
    static long iterations;
    static double norm;
    if (iterations++ % ITERATIONS_PER_SOLVE == 0) {
        start<<<BLOCKS, THREADS>>>(fields);
        norm = CELLS;
    }
    apply_laplacian<<<BLOCKS, THREADS>>>(fields);
    CHECK(cudaDeviceSynchronize());
    advance<<<BLOCKS, THREADS>>>(fields, norm / total(fields.sums));
    CHECK(cudaDeviceSynchronize());
    const double earlier = norm;
    norm = total(fields.sums);
    turn<<<BLOCKS, THREADS>>>(fields, norm / earlier);
    CHECK(cudaDeviceSynchronize());
}
