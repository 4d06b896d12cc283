// Runs that are long enough for timing to stop and start again, at awkward moments. A step is one
// upload and one launch. Each run checks the device's count of its steps, and prints it.
#include "scenarios.h"

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

namespace
{

constexpr double PAST_FIRST_STRETCH_S = 4.5;
constexpr double PAST_FIRST_REST_S = 1.0;
constexpr int STEPS_PER_WAIT = 100;

__device__ unsigned long long steps_on_device[1];
std::atomic<unsigned long long> steps_on_host;

__global__ void count(const int *one)
{
    atomicAdd(steps_on_device, static_cast<unsigned long long>(*one));
}

__global__ void spin(const volatile int *is_released)
{
    while (*is_released == 0)
        continue;
}

struct Lane {
    cudaStream_t stream = nullptr;
    int *pinned = nullptr, *device = nullptr;

    Lane()
    {
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        CHECK(cudaMallocHost(&pinned, sizeof *pinned));
        CHECK(cudaMalloc(&device, sizeof *device));
        *pinned = 1;
    }

    void step() const
    {
        CHECK(cudaMemcpyAsync(device, pinned, 4, cudaMemcpyHostToDevice, stream)); // @upload
        count<<<1, 1, 0, stream>>>(device);                                        // @launch
    }

    void wait() const
    {
        CHECK(cudaStreamSynchronize(stream));
    }
};

template <class Round> __attribute__((noinline)) void repeat_for(double seconds, Round round)
{
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    while (std::chrono::steady_clock::now() < end) {
        for (int i = 0; i < STEPS_PER_WAIT; i++)
            round(i == STEPS_PER_WAIT - 1);
        steps_on_host += STEPS_PER_WAIT;
    }
}

__attribute__((noinline)) void step_for(double seconds, const Lane &lane, bool waits = true)
{
    repeat_for(seconds, [&](bool is_last) {
        lane.step();
        if (is_last && waits)
            lane.wait();
    });
}

// Updates the executable, if one is given.
cudaGraphExec_t graph_of_a_step(const Lane &lane, cudaGraphExec_t executable = nullptr)
{
    cudaGraph_t graph;
    cudaGraphExecUpdateResultInfo outcome;
    CHECK(cudaStreamBeginCapture(lane.stream, cudaStreamCaptureModeThreadLocal));
    lane.step();
    CHECK(cudaStreamEndCapture(lane.stream, &graph));
    CHECK(executable != nullptr ? cudaGraphExecUpdate(executable, graph, &outcome)
                                : cudaGraphInstantiate(&executable, graph));
    CHECK(cudaGraphDestroy(graph));
    return executable;
}

__attribute__((noinline)) void replay_for(double seconds, const Lane &lane, cudaGraphExec_t graph)
{
    repeat_for(seconds, [&](bool is_last) {
        CHECK(cudaGraphLaunch(graph, lane.stream));
        if (is_last)
            lane.wait();
    });
}

void check_steps()
{
    static unsigned long long checked;
    unsigned long long counted = 0;
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpyFromSymbol(&counted, steps_on_device, sizeof counted));
    CHECK(checked + counted != steps_on_host);
    checked += counted;
}

void phases()
{
    const Lane lane;
    step_for(PAST_FIRST_STRETCH_S, lane);
    step_for(PAST_FIRST_REST_S, lane);
    step_for(PAST_FIRST_REST_S, lane);
}

void never_waiting()
{
    const Lane lane;
    step_for(PAST_FIRST_STRETCH_S, lane, false);
    step_for(PAST_FIRST_REST_S, lane, false);
}

void early_graph()
{
    const Lane lane;
    cudaGraphExec_t graph = graph_of_a_step(lane);
    replay_for(PAST_FIRST_STRETCH_S, lane, graph);
    cudaGraphExec_t second = graph_of_a_step(lane);
    for (int i = 0; i < 100; i++) {
        replay_for(PAST_FIRST_REST_S / 200, lane, second);
        step_for(PAST_FIRST_REST_S / 200, lane);
        replay_for(PAST_FIRST_REST_S / 200, lane, graph);
    }
}

void late_graph()
{
    const Lane lane;
    step_for(PAST_FIRST_STRETCH_S, lane);
    cudaGraphExec_t graph = graph_of_a_step(lane);
    replay_for(PAST_FIRST_REST_S, lane, graph);
    replay_for(PAST_FIRST_REST_S, lane, graph);
}

void updated_graph()
{
    const Lane lane;
    cudaGraphExec_t graph = nullptr;
    for (int i = 0; i < 1000; i++) {
        graph = graph_of_a_step(lane, i % 4 == 0 ? nullptr : graph);
        replay_for(PAST_FIRST_STRETCH_S / 1000, lane, graph);
    }
}

void threads()
{
    std::vector<std::thread> workers(8);
    for (std::thread &worker : workers)
        worker = std::thread([] {
            for (int i = 0; i < 10; i++) {
                const Lane lane;
                step_for(PAST_FIRST_STRETCH_S / 10, lane);
                CHECK(cudaStreamDestroy(lane.stream));
            }
            step_for(PAST_FIRST_REST_S, Lane());
        });
    for (std::thread &worker : workers)
        worker.join();
}

// Whoever waited for the device here would wait for ever.
void persistent_kernel()
{
    const Lane lane, spinning;
    step_for(0.01, lane); // loading a kernel would wait too
    *spinning.pinned = 0;
    spin<<<1, 1, 0, spinning.stream>>>(spinning.pinned);
    step_for(PAST_FIRST_STRETCH_S, lane);
    step_for(PAST_FIRST_REST_S, lane);
    *spinning.pinned = 1;
}

void reset()
{
    step_for(PAST_FIRST_STRETCH_S, Lane());
    check_steps();
    CHECK(cudaDeviceReset());
    step_for(PAST_FIRST_REST_S, Lane());
}

} // namespace

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {SCENARIO(phases),        SCENARIO(never_waiting),
                                         SCENARIO(early_graph),   SCENARIO(late_graph),
                                         SCENARIO(threads),       SCENARIO(persistent_kernel),
                                         SCENARIO(updated_graph), SCENARIO(reset)};
    const int status = RUN_SCENARIO(scenarios, argc, argv);
    check_steps();
    printf("%llu\n", steps_on_host.load());
    return status;
}
