// Makes small CUDA calls from deep in a stack, and ends by printing "name: value" lines.
//   overhead_calls WORK THREADS   WORK is launch, upload, download or solver. Each line of input is
//                                 a count, and is answered with the seconds for which that many
//                                 calls, or iterations of the solver, held each thread
//   overhead_calls events COUNT   COUNT uploads and launches

#include "solver.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <link.h>
#include <map>
#include <pthread.h>
#include <sched.h>
#include <string>
#include <sys/resource.h>
#include <thread>
#include <vector>

namespace
{

constexpr int DEPTH = 30;
constexpr int BATCH = 250; // few enough that a full queue never makes a call wait
constexpr int MOST_THREADS = 64;

template <class Clock> double now_s()
{
    return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
}

constexpr auto steady_s = now_s<std::chrono::steady_clock>;

__global__ void nothing()
{
}

struct Lane {
    cudaStream_t stream;
    int *device;
    int *pinned;
    int pageable;
    double seconds;
};

using Call = void(Lane &);

void launch(Lane &lane)
{
    nothing<<<1, 1, 0, lane.stream>>>();
}

void upload(Lane &lane)
{
    CHECK(cudaMemcpyAsync(lane.device, lane.pinned, 4, cudaMemcpyHostToDevice, lane.stream));
}

void download(Lane &lane)
{
    CHECK(cudaMemcpy(&lane.pageable, lane.device, 4, cudaMemcpyDeviceToHost));
}

void iterate(Lane &)
{
    solver_iterate();
}

void repeat(Call *call, Lane &lane, long count)
{
    for (long done = 0; done < count; done += BATCH) {
        const long batch = std::min<long>(BATCH, count - done);
        const double start_s = steady_s();
        for (long i = 0; i < batch; i++)
            call(lane);
        lane.seconds += steady_s() - start_s;
        CHECK(cudaStreamSynchronize(lane.stream));
        CHECK(cudaGetLastError());
    }
}

template <int Depth> __attribute__((noinline)) void descend(Call *call, Lane &lane, long count)
{
    if constexpr (Depth == 0)
        repeat(call, lane, count);
    else
        descend<Depth - 1>(call, lane, count);
    asm volatile(""); // keeps this frame from becoming a jump
}

// Cores differ in speed, so a lone thread gets the same one on every side.
void move_to_last_core()
{
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    for (int core = 0; CPU_COUNT(&cores) > 1; core++)
        CPU_CLR(core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

double time_alone_s(Call *call, Lane &lane, long count)
{
    move_to_last_core();
    lane.seconds = 0;
    descend<DEPTH>(call, lane, count);
    return lane.seconds;
}

double time_s(Call *call, std::vector<Lane> &lanes, long count)
{
    if (lanes.size() == 1)
        return time_alone_s(call, lanes[0], count);
    pthread_barrier_t together;
    pthread_barrier_init(&together, nullptr, lanes.size());
    std::vector<std::thread> threads;
    threads.reserve(lanes.size());
    for (Lane &shared : lanes)
        threads.emplace_back([&] {
            Lane lane = shared; // so that threads share no cache line
            lane.seconds = 0;
            pthread_barrier_wait(&together);
            descend<DEPTH>(call, lane, count);
            shared.seconds = lane.seconds;
        });
    double seconds = 0;
    for (size_t i = 0; i < lanes.size(); i++) {
        threads[i].join();
        seconds += lanes[i].seconds;
    }
    pthread_barrier_destroy(&together);
    return seconds / static_cast<double>(lanes.size());
}

int print_if_cupti(dl_phdr_info *module, size_t, void *)
{
    if (strstr(module->dlpi_name, "libcupti") != nullptr)
        printf("cupti: %s\n", module->dlpi_name);
    return 0;
}

} // namespace

int main(int argc, char **argv)
{
    const std::map<std::string, Call *> calls = {
        {"launch", launch}, {"upload", upload}, {"download", download}, {"solver", iterate}};
    const long count = argc == 3 ? strtol(argv[2], nullptr, 10) : 0;
    const bool timing = count > 0 && calls.count(argv[1]) != 0 &&
                        count <= (calls.at(argv[1]) == iterate ? 1 : MOST_THREADS);
    if (!timing && (count <= 0 || strcmp(argv[1], "events") != 0)) {
        fputs("usage: overhead_calls launch|upload|download THREADS, solver 1 or events COUNT\n",
              stderr);
        return 2;
    }
    if (timing)
        std::cin.peek(); // CUDA starts with the first turn, however long that is in coming

    CHECK(cudaFree(nullptr));
    const double ready_at_s = now_s<std::chrono::system_clock>();

    std::vector<Lane> lanes(timing ? count : 1);
    for (Lane &lane : lanes) {
        CHECK(cudaStreamCreateWithFlags(&lane.stream, cudaStreamNonBlocking));
        CHECK(cudaMalloc(&lane.device, sizeof(int)));
        CHECK(cudaMallocHost(&lane.pinned, sizeof(int)));
        *lane.pinned = 1;
    }
    if (!timing) {
        descend<DEPTH>(upload, lanes[0], count / 2);
        descend<DEPTH>(launch, lanes[0], count - count / 2);
    }
    for (long turn = 0; timing && std::cin >> turn;)
        std::cout << time_s(calls.at(argv[1]), lanes, turn) << '\n' << std::flush;
    for (Lane &lane : lanes) {
        CHECK(cudaFree(lane.device));
        CHECK(cudaFreeHost(lane.pinned));
    }

    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("ready_at_s: %.6f\n", ready_at_s);
    printf("peak_mib: %.1f\n", static_cast<double>(usage.ru_maxrss) / 1024);
    dl_iterate_phdr(print_if_cupti, nullptr);
    printf("returned_at_s: %.6f\n", now_s<std::chrono::system_clock>());
    return EXIT_SUCCESS;
}
