// Without the waits, the host launches as fast as it can.

#include "workloads/pitfalls/lesson.h"

__global__ void tick(int *ticks)
{
    ++*ticks;
}

int main(int argc, char **argv)
{
    Lesson lesson = begin_lesson(argc, argv, 20000);
    int *d_ticks;
    CHECK(cudaMalloc(&d_ticks, sizeof *d_ticks));
    add(lesson.d_sum, lesson.d_input);
    tick<<<1, 1>>>(d_ticks);

    start_timer(lesson);
    for (int step = 0; step < lesson.steps; step++) {
        tick<<<1, 1>>>(d_ticks);
    }
    stop_timer(lesson);

    CHECK(cudaFree(d_ticks));
    return end_lesson(lesson, 1);
}
