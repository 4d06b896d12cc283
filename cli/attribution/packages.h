/* Installed Python packages: which one a file is in, and which one the user ran. */
#ifndef AUDIT_PACKAGES_H
#define AUDIT_PACKAGES_H

#include "base/frame.h"

/* Returns the path from its package's name on, or NULL if it is not installed. */
const char *path_installed_part(const char *path);

/* `package` may be dotted, and may have a distribution's dashes for underscores. */
bool path_is_in_package(const char *path, const char *package);

/* Returns the installed packages that `python -m` ran as the program itself, and not as a way to
 * run the user's scripts. The caller frees the array, which frees its texts. */
GPtrArray *main_packages(const GPtrArray *stacks);

#endif
