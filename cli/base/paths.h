/* Names for source files that do not depend on where the project was checked out. */
#ifndef AUDIT_PATHS_H
#define AUDIT_PATHS_H

#include <glib.h>
#include <stdbool.h>

typedef struct Paths Paths;

/* `root` may be NULL. */
Paths *paths_new(const char *root);
void paths_free(Paths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Paths, paths_free)

/* The file's path from the root, or else from the top of its git checkout, or else its last
 * component. NULL stays NULL. The text lives as long as `paths`. */
const char *paths_portable(Paths *paths, const char *file);

/* The project that a file belongs to: its git checkout, or else its folder. The caller frees it. */
char *path_project(const char *file);

/* A file's path from `project`, or the whole of it if it lies elsewhere. It starts with a slash,
 * and says nothing of where the project is. `project` may be NULL. The caller frees it. */
char *path_in_project(const char *project, const char *file);

/* Whether `tail` is the whole of `path`, or its last few components. */
bool path_ends_with(const char *path, const char *tail);

/* The top of the git checkout that holds an absolute folder, or NULL. The caller frees it. */
char *path_checkout(const char *folder);

#endif
