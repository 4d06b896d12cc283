/* The environment in which a program is recorded. */
#ifndef AUDIT_ENVIRONMENT_H
#define AUDIT_ENVIRONMENT_H

#include "launch/manifest.h"

typedef struct {
    char **variables;
    char *link_folder;    /* made only where the libraries' own path cannot be preloaded */
    char *other_profiler; /* another tool that holds CUDA's one injection slot, or NULL */
} Environment;

/* Copies this process's environment, and adds what makes a program record into `spool`. */
bool environment_prepare(Environment *environment, const Manifest *manifest, const char *spool,
                         GError **error);

/* A NULL value unsets the variable, so that nothing is inherited from an outer `audit run`. */
void environment_set(Environment *environment, const char *name, const char *value);

void environment_clear(Environment *environment);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Environment, environment_clear)

/* Says why no program could reach a GPU from here, if that shows without starting CUDA, and
 * otherwise returns NULL. The caller frees the text. */
char *environment_obstacle(void);

/* Finds this process's place in a parallel job. Outside a job, both are left as they are. */
void environment_rank(Measure *rank, Measure *world_size);

/* Adds an item to the end of a variable that holds a list. */
void environment_append(Environment *environment, const char *name, const char *separator,
                        const char *item);

/* Returns what the launcher calls this job, or NULL if it does not say. The caller frees it. */
char *environment_job(void);

#endif
