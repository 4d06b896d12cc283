// The answer cannot change in this loop, so the question is asked once.

#include "workloads/pitfalls/lesson.h"

int main(int argc, char **argv)
{
    Lesson lesson = begin_lesson(argc, argv, 5000);
    size_t free_bytes, total_bytes;

    start_timer(lesson);
    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    for (int step = 0; step < lesson.steps; step++) {
        if (free_bytes > BYTES)
            add(lesson.d_sum, lesson.d_input);
    }
    stop_timer(lesson);

    return end_lesson(lesson, lesson.steps);
}
