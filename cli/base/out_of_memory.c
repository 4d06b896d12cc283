#include "base/out_of_memory.h"

#include "base/interrupt.h"

#include <glib.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int exit_status = 1;

void exit_out_of_memory(void)
{
    remove_unfinished_file();
    fputs("audit: out of memory, so the output is not whole; raise `ulimit -v` or the job's limit, "
          "or name fewer captures\n",
          stderr);
    _exit(exit_status);
}

static void on_glib_error(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    if (strstr(message, "failed to allocate") != NULL)
        exit_out_of_memory();
    g_log_default_handler(domain, level, message, data);
}

static void *allocate_or_exit(size_t bytes)
{
    void *memory = malloc(bytes);
    if (memory == NULL)
        exit_out_of_memory();
    return memory;
}

void exit_when_out_of_memory(int status)
{
    exit_status = status;
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_glib_error, NULL);
    json_set_alloc_funcs(allocate_or_exit, free);
}
