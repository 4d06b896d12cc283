/* A process's place in a parallel job, which the recorder and the command must agree on. */
#ifndef AUDIT_RANKS_H
#define AUDIT_RANKS_H

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each is -1 if it is not known. */
typedef struct {
    int32_t rank, size;
} JobRank;

static inline int32_t rank_variable(const char *name)
{
    const char *text = getenv(name);
    char *end = NULL;
    long long value = text != NULL && *text >= '0' && *text <= '9' ? strtoll(text, &end, 10) : -1;
    return value >= 0 && value <= INT32_MAX && *end == '\0' ? (int32_t)value : -1;
}

/* The tasks of an srun inherit an interactive shell's variables, but not its terminal. */
static inline bool has_terminal(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0;
}

/* Slurm's come last, because every rank of an mpirun inside one Slurm task inherits them. A
 * launcher of one process tells none apart, so the one around it is asked. */
static inline JobRank launcher_rank(void)
{
    static const struct {
        const char *rank, *size;
        bool may_be_slurm;
    } launchers[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", false},
        {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", false},
        {"PMI_RANK", "PMI_SIZE", true},
        {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", true},
        {"PALS_RANKID", "PMI_SIZE", false},
        {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", false},
        {"ALPS_APP_PE", "PMI_SIZE", false},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", true},
    };
    /* Slurm gives a rank to an interactive shell and to a batch script too, and neither is a job.
     */
    bool in_shell = getenv("SLURM_PTY_PORT") != NULL && has_terminal();
    bool in_script = getenv("SLURM_JOB_ID") != NULL && getenv("SLURM_STEP_ID") == NULL &&
                     getenv("SLURM_STEP_NUM_TASKS") == NULL;
    const size_t count = sizeof launchers / sizeof *launchers;
    JobRank alone = {-1, -1};
    for (size_t i = 0; i < count; i++) {
        JobRank found = {rank_variable(launchers[i].rank), rank_variable(launchers[i].size)};
        if (found.rank < 0 || (in_shell && launchers[i].may_be_slurm) ||
            (in_script && i == count - 1))
            continue;
        /* The lone process's launcher may have set PMIX_RANK too. */
        bool is_echo = alone.rank == 0 && strcmp(launchers[i].rank, "PMIX_RANK") == 0;
        if (found.rank == 0 && found.size == 1)
            alone = found;
        else if (!is_echo)
            return (JobRank){found.rank, found.size > found.rank ? found.size : -1};
    }
    return alone;
}

/* torchrun starts several workers inside each task of another launcher. It numbers them over the
 * whole job, unless each task's torchrun stands alone. RANK is a common word, so it counts only
 * beside a WORLD_SIZE that fits it. */
static inline JobRank job_rank(void)
{
    JobRank outer = launcher_rank(), inner = {rank_variable("RANK"), rank_variable("WORLD_SIZE")};
    if (inner.rank < 0 || inner.size <= inner.rank)
        return outer;
    if (outer.rank < 0 || outer.size == 1)
        return inner;
    bool is_worker = getenv("LOCAL_RANK") != NULL || getenv("TORCHELASTIC_RUN_ID") != NULL ||
                     (outer.size > 0 && inner.size > outer.size);
    if (!is_worker || inner.size == 1)
        return outer;
    bool stands_alone =
        getenv("TORCHELASTIC_RUN_ID") != NULL && rank_variable("LOCAL_WORLD_SIZE") == inner.size;
    if (stands_alone && outer.size > 1 && outer.size <= INT32_MAX / inner.size)
        return (JobRank){outer.rank * inner.size + inner.rank, outer.size * inner.size};
    return inner;
}

#endif
