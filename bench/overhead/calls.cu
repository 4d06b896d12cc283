// Makes small CUDA calls from deep in a stack, and ends by printing "name: value" lines.
//   overhead_calls turns COUNT    answers each line of input, such as "upload 8", with the mean
//                                 time in us of COUNT such calls shared between that many threads;
//                                 "solver 1" gives the time of one iteration of a solver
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
constexpr int MANY_THREADS = 8;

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

// The mean host time of one call.
double time_us(Call *call, std::vector<Lane> &lanes, int thread_count, long count)
{
    pthread_barrier_t together;
    pthread_barrier_init(&together, nullptr, thread_count);
    std::vector<std::thread> threads;
    threads.reserve(thread_count);
    for (int i = 0; i < thread_count; i++)
        threads.emplace_back([&, i] {
            if (thread_count == 1)
                move_to_last_core();
            Lane lane = lanes[i];
            descend<DEPTH>(call, lane, std::min<long>(BATCH, count / 8));
            lane.seconds = 0;
            pthread_barrier_wait(&together);
            descend<DEPTH>(call, lane, count / thread_count);
            lanes[i].seconds = lane.seconds;
        });
    double seconds = 0;
    for (int i = 0; i < thread_count; i++) {
        threads[i].join();
        seconds += lanes[i].seconds;
    }
    pthread_barrier_destroy(&together);
    return seconds * 1e6 / static_cast<double>(count);
}

bool take_turns(std::vector<Lane> &lanes, long count)
{
    const std::map<std::string, Call *> calls = {
        {"launch", launch}, {"upload", upload}, {"download", download}, {"solver", iterate}};
    std::string name;
    for (int threads = 0; std::cin >> name >> threads;) {
        const bool solving = name == "solver";
        if (calls.count(name) == 0 || threads < 1 || threads > (solving ? 1 : MANY_THREADS))
            return false;
        const long repeats = solving ? count / CALLS_PER_ITERATION + 1 : count;
        std::cout << time_us(calls.at(name), lanes, threads, repeats) << '\n' << std::flush;
    }
    return std::cin.eof();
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
    const long count = argc == 3 ? strtol(argv[2], nullptr, 10) : 0;
    const bool timing = count > 0 && strcmp(argv[1], "turns") == 0;
    if (!timing && (count <= 0 || strcmp(argv[1], "events") != 0)) {
        fputs("usage: overhead_calls turns|events COUNT\n", stderr);
        return 2;
    }

    const double start_s = steady_s();
    CHECK(cudaFree(nullptr));
    const double start_up_s = steady_s() - start_s;

    std::vector<Lane> lanes(timing ? MANY_THREADS : 1);
    for (Lane &lane : lanes) {
        CHECK(cudaStreamCreateWithFlags(&lane.stream, cudaStreamNonBlocking));
        CHECK(cudaMalloc(&lane.device, sizeof(int)));
        CHECK(cudaMallocHost(&lane.pinned, sizeof(int)));
        *lane.pinned = 1;
    }
    if (!timing) {
        descend<DEPTH>(upload, lanes[0], count / 2);
        descend<DEPTH>(launch, lanes[0], count - count / 2);
    } else if (!take_turns(lanes, count)) {
        fprintf(stderr,
                "overhead_calls: a turn is launch, upload or download, then 1 to %d; or solver 1\n",
                MANY_THREADS);
        return 2;
    }
    for (Lane &lane : lanes) {
        CHECK(cudaFree(lane.device));
        CHECK(cudaFreeHost(lane.pinned));
    }

    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("start_up_ms: %.3f\n", start_up_s * 1e3);
    printf("peak_mib: %.1f\n", static_cast<double>(usage.ru_maxrss) / 1024);
    dl_iterate_phdr(print_if_cupti, nullptr);
    printf("returned_at_s: %.6f\n", now_s<std::chrono::system_clock>());
    return EXIT_SUCCESS;
}
