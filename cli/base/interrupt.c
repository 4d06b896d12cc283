#include "base/interrupt.h"

#include <glib.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

static char unfinished_path[PATH_MAX];

void remove_unfinished_file(void)
{
    unlink(unfinished_path);
}

static void remove_and_end(int signal_number)
{
    remove_unfinished_file();
    raise(signal_number);
}

void remove_if_interrupted(const char *path)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    if (g_strlcpy(unfinished_path, path, sizeof unfinished_path) >= sizeof unfinished_path)
        unfinished_path[0] = '\0';
    struct sigaction action = {.sa_handler = remove_and_end, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        struct sigaction inherited;
        if (sigaction(endings[i], NULL, &inherited) == 0 && inherited.sa_handler == SIG_DFL)
            sigaction(endings[i], &action, NULL);
    }
}
