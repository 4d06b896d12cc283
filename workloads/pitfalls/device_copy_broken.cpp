// Each step's result is copied over the old field, to be the next step's input.

#include "workloads/pitfalls/lesson.h"

int main(int argc, char **argv)
{
    Lesson lesson = begin_lesson(argc, argv, 5000);
    float *d_next;
    CHECK(cudaMalloc(&d_next, BYTES));

    start_timer(lesson);
    for (int step = 0; step < lesson.steps; step++) {
        assign(d_next, lesson.d_sum);
        add(d_next, lesson.d_input);
        CHECK(cudaMemcpy(lesson.d_sum, d_next, BYTES, cudaMemcpyDeviceToDevice)); // PITFALL
    }
    stop_timer(lesson);

    CHECK(cudaFree(d_next));
    return end_lesson(lesson, lesson.steps);
}
