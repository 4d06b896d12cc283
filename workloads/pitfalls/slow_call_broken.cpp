// Every step asks how much memory is free, although nothing is allocated.

#include "workloads/pitfalls/lesson.h"

int main(int argc, char **argv)
{
    Lesson lesson = begin_lesson(argc, argv, 5000);
    size_t free_bytes, total_bytes;

    start_timer(lesson);
    for (int step = 0; step < lesson.steps; step++) {
        CHECK(cudaMemGetInfo(&free_bytes, &total_bytes)); // PITFALL
        if (free_bytes > BYTES)
            add(lesson.d_sum, lesson.d_input);
    }
    stop_timer(lesson);

    return end_lesson(lesson, lesson.steps);
}
