// Every question about the result downloads all of it again.

#include "workloads/pitfalls/lesson.h"

int main(int argc, char **argv)
{
    Lesson lesson = begin_lesson(argc, argv, 200);
    float *result, total = 0;
    CHECK(cudaMallocHost(&result, BYTES));
    add(lesson.d_sum, lesson.d_input);

    start_timer(lesson);
    for (int question = 0; question < lesson.steps; question++) {
        CHECK(cudaMemcpy(result, lesson.d_sum, BYTES, cudaMemcpyDeviceToHost)); // PITFALL
        total += result[question];
    }
    stop_timer(lesson);

    CHECK(cudaFreeHost(result));
    add(lesson.d_sum, lesson.d_input);
    const int status = end_lesson(lesson, 2);
    return total >= 0 ? status : 1;
}
