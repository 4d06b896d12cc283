#include "base/paths.h"

#include <stdlib.h>
#include <string.h>

struct Paths {
    char *root;
    GHashTable *known; /* This maps a file to its portable name. */
};

/* Links are followed where the file exists, so that two spellings of one folder agree. */
static char *resolve(const char *path)
{
    char *real = realpath(path, NULL);
    char *resolved = real != NULL ? g_strdup(real) : g_canonicalize_filename(path, NULL);
    free(real);
    return resolved;
}

Paths *paths_new(const char *root)
{
    Paths *paths = g_new0(Paths, 1);
    paths->root = root != NULL ? resolve(root) : NULL;
    paths->known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return paths;
}

void paths_free(Paths *paths)
{
    g_free(paths->root);
    g_hash_table_unref(paths->known);
    g_free(paths);
}

/* A submodule is part of the checkout around it. Its .git is a file that points into that one's. */
static bool is_top_of_checkout(const char *folder)
{
    g_autofree char *git = g_build_filename(folder, ".git", NULL);
    g_autofree char *link = NULL;
    if (g_file_test(git, G_FILE_TEST_IS_DIR))
        return true;
    return g_file_test(git, G_FILE_TEST_IS_REGULAR) &&
           g_file_get_contents(git, &link, NULL, NULL) && strstr(link, "/modules/") == NULL;
}

char *path_checkout(const char *folder)
{
    g_autofree char *candidate = g_strdup(folder);
    while (!is_top_of_checkout(candidate)) {
        char *slash = strrchr(candidate, '/');
        if (slash == NULL || slash == candidate)
            return NULL;
        *slash = '\0';
    }
    return g_steal_pointer(&candidate);
}

static const char *below(const char *path, const char *folder)
{
    if (folder == NULL || strncmp(path, folder, strlen(folder)) != 0)
        return NULL;
    const char *rest = path + strlen(folder);
    if (g_str_has_suffix(folder, "/"))
        return rest;
    return *rest == '/' ? rest + 1 : NULL;
}

char *path_project(const char *file)
{
    g_autofree char *typed = g_path_get_dirname(file);
    g_autofree char *folder = resolve(typed);
    char *checkout = path_checkout(folder);
    return checkout != NULL ? checkout : g_steal_pointer(&folder);
}

char *path_in_project(const char *project, const char *file)
{
    g_autofree char *path = g_canonicalize_filename(file, "/");
    g_autofree char *real = below(path, project) == NULL ? resolve(path) : NULL;
    const char *name = below(real != NULL ? real : path, project);
    return name != NULL ? g_strconcat("/", name, NULL) : g_steal_pointer(&path);
}

static char *portable_name(const char *root, const char *file)
{
    /* The compiler was told to leave the folder out, as by -ffile-prefix-map. */
    if (!g_path_is_absolute(file)) {
        g_autofree char *tidy = g_canonicalize_filename(file, "/");
        return g_strdup(tidy + 1);
    }
    g_autofree char *path = resolve(file);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *checkout = NULL;
    const char *name = below(path, root);
    if (name == NULL) {
        checkout = path_checkout(folder);
        name = below(path, checkout);
    }
    g_autofree char *last = g_path_get_basename(path);
    return g_utf8_make_valid(name != NULL ? name : last, -1);
}

const char *paths_portable(Paths *paths, const char *file)
{
    if (file == NULL)
        return NULL;
    char *name = g_hash_table_lookup(paths->known, file);
    if (name == NULL) {
        name = portable_name(paths->root, file);
        g_hash_table_insert(paths->known, g_strdup(file), name);
    }
    return name;
}

bool path_ends_with(const char *path, const char *tail)
{
    if (!g_str_has_suffix(path, tail))
        return false;
    size_t start = strlen(path) - strlen(tail);
    return start == 0 || path[start - 1] == '/';
}
