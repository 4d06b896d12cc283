/* A process's place in a parallel job, which the recorder and the command must agree on. */
#ifndef AUDIT_RANKS_H
#define AUDIT_RANKS_H

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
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

/* Slurm's come last, because every rank of an mpirun inside one Slurm task inherits them. */
static inline JobRank launcher_rank(bool with_torchrun)
{
    static const struct {
        const char *rank, *size;
        bool is_torchrun, may_be_slurm;
    } launchers[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", false, false},
        {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", false, false},
        {"PMI_RANK", "PMI_SIZE", false, true},
        {"RANK", "WORLD_SIZE", true, false},
        {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", false, true},
        {"PALS_RANKID", "PMI_SIZE", false, false},
        {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", false, false},
        {"ALPS_APP_PE", "PMI_SIZE", false, false},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", false, true},
    };
    /* Slurm gives a rank to an interactive shell and to a batch script too, and neither is a job.
     */
    bool in_shell = getenv("SLURM_PTY_PORT") != NULL && has_terminal();
    bool in_script = getenv("SLURM_JOB_ID") != NULL && getenv("SLURM_STEP_ID") == NULL &&
                     getenv("SLURM_STEP_NUM_TASKS") == NULL;
    const size_t count = sizeof launchers / sizeof *launchers;
    for (size_t i = 0; i < count; i++) {
        JobRank found = {rank_variable(launchers[i].rank), rank_variable(launchers[i].size)};
        if (found.rank >= 0 && (with_torchrun || !launchers[i].is_torchrun) &&
            !(in_shell && launchers[i].may_be_slurm) && !(in_script && i == count - 1))
            return (JobRank){found.rank, found.size > found.rank ? found.size : -1};
    }
    return (JobRank){-1, -1};
}

/* torchrun starts several workers inside each task of another launcher. It numbers them over the
 * whole job, unless each task's torchrun stands alone. */
static inline JobRank job_rank(void)
{
    JobRank outer = launcher_rank(false),
            inner = {rank_variable("RANK"), rank_variable("WORLD_SIZE")};
    bool is_worker = getenv("LOCAL_RANK") != NULL || getenv("TORCHELASTIC_RUN_ID") != NULL ||
                     (outer.size > 0 && inner.size > outer.size);
    if (!is_worker || inner.rank < 0 || inner.size <= inner.rank || inner.size < 2)
        return launcher_rank(true);
    bool stands_alone =
        getenv("TORCHELASTIC_RUN_ID") != NULL && rank_variable("LOCAL_WORLD_SIZE") == inner.size;
    if (stands_alone && outer.size > 1 && outer.size <= INT32_MAX / inner.size)
        return (JobRank){outer.rank * inner.size + inner.rank, outer.size * inner.size};
    return inner;
}

#endif
