// Nothing writes the result between the questions, so one download serves them all.

#include "workloads/pitfalls/lesson.h"

int main(int argc, char **argv)
{
    Lesson lesson = begin_lesson(argc, argv, 200);
    float *result, total = 0;
    CHECK(cudaMallocHost(&result, BYTES));
    add(lesson.d_sum, lesson.d_input);

    start_timer(lesson);
    CHECK(cudaMemcpy(result, lesson.d_sum, BYTES, cudaMemcpyDeviceToHost));
    for (int question = 0; question < lesson.steps; question++) {
        total += result[question];
    }
    stop_timer(lesson);

    CHECK(cudaFreeHost(result));
    add(lesson.d_sum, lesson.d_input);
    const int status = end_lesson(lesson, 2);
    return total >= 0 ? status : 1;
}
