#include "attribution/packages.h"

#include <string.h>

/* These run other people's code, even where all of that is installed too. */
static const char *const runners[] = {
    "pytest",  "nose2",     "coverage",  "IPython", "ipykernel", "ipykernel_launcher",
    "debugpy", "uvicorn",   "gunicorn",  "mpi4py",  "torch",     "accelerate",
    "ray",     "deepspeed", "streamlit", NULL};

const char *path_installed_part(const char *path)
{
    const char *site = path != NULL ? g_strrstr(path, "/site-packages/") : NULL;
    if (site == NULL && path != NULL)
        site = g_strrstr(path, "/dist-packages/");
    return site != NULL ? site + strlen("/site-packages/") : NULL;
}

bool path_is_in_package(const char *path, const char *package)
{
    const char *at = path_installed_part(path);
    if (at == NULL)
        return false;
    for (; *package != '\0'; package++, at++) {
        int expected = *package == '.' ? '/' : *package == '-' ? '_' : *package;
        if (g_ascii_tolower(*at) != g_ascii_tolower((char)expected))
            return false;
    }
    /* A dot starts the ending of a single module, or of a wheel's folder of libraries. */
    return *at == '/' || *at == '.';
}

static bool is_runpy(const Frame *frame)
{
    return frame->module == NULL && frame->file != NULL &&
           (strcmp(frame->file, "<frozen runpy>") == 0 ||
            g_str_has_suffix(frame->file, "/runpy.py"));
}

/* Returns NULL unless the stack starts in `python -m` and then enters an installed package. */
static char *package_run_by(const Stack *stack)
{
    bool in_runpy = false;
    for (guint depth = stack->frames->len; depth-- > 0;) {
        const Frame *frame = stack->frames->pdata[depth];
        if (is_runpy(frame)) {
            in_runpy = true;
        } else if (!in_runpy || frame->file == NULL || !g_str_has_prefix(frame->file, "<frozen")) {
            const char *part = in_runpy ? path_installed_part(frame->file) : NULL;
            return part != NULL ? g_strndup(part, strcspn(part, "/.")) : NULL;
        }
    }
    return NULL;
}

static bool has_users_script(const Stack *stack)
{
    for (guint depth = 0; depth < stack->frames->len; depth++) {
        const Frame *frame = stack->frames->pdata[depth];
        if (frame->module == NULL && frame_is_users(frame) && frame->file != NULL &&
            frame->file[0] != '<')
            return true;
    }
    return false;
}

GPtrArray *main_packages(const GPtrArray *stacks)
{
    g_autoptr(GHashTable) runs_scripts =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < stacks->len; i++) {
        char *package = package_run_by(stacks->pdata[i]);
        if (package != NULL && g_hash_table_lookup(runs_scripts, package) == NULL)
            g_hash_table_insert(runs_scripts, package,
                                GINT_TO_POINTER(has_users_script(stacks->pdata[i])));
        else
            g_free(package);
    }
    GPtrArray *packages = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter each;
    g_hash_table_iter_init(&each, runs_scripts);
    for (void *package, *is_runner; g_hash_table_iter_next(&each, &package, &is_runner);) {
        if (is_runner == NULL && !g_strv_contains(runners, package))
            g_ptr_array_add(packages, g_strdup(package));
    }
    return packages;
}
