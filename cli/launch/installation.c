#include "launch/installation.h"

#include <glib.h>

char *installation_file(const char *name)
{
    g_autofree char *command = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *relative = g_build_filename("..", "..", AUDIT_LIB_DIR, name, NULL);
    return g_canonicalize_filename(relative, command != NULL ? command : "/usr/bin/audit");
}
