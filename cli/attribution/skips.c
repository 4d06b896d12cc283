#include "attribution/skips.h"

#include "base/names.h"
#include "base/paths.h"

#include <fnmatch.h>
#include <string.h>

static bool is_in_folder(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    while (length > 0 && folder[length - 1] == '/')
        length--;
    for (const char *at = path; at != NULL; at = *folder == '/' ? NULL : strchr(at, '/')) {
        at += *folder != '/' && *at == '/';
        if (strncmp(at, folder, length) == 0 && (at[length] == '/' || at[length] == '\0'))
            return true;
    }
    return false;
}

bool folders_cover(const char *const *folders, const char *project, const Frame *frame)
{
    const char *path = frame->file != NULL ? frame->file : frame->module;
    for (const char *const *folder = folders; path != NULL && folder != NULL && *folder != NULL;
         folder++) {
        g_autofree char *name = path_in_project(**folder != '/' ? project : NULL, path);
        if (is_in_folder(name, *folder))
            return true;
    }
    return false;
}

/* A pattern may leave out the scope, and the arguments of templates. */
static bool names_function(const char *pattern, const char *function, Edition edition)
{
    g_autofree char *to_template = g_strndup(function, strcspn(function, "<"));
    g_autofree char *bare = name_without_arguments(function);
    const char *const forms[] = {to_template, bare};
    for (size_t i = 0; i < (edition == EDITION_FIRST ? 1 : G_N_ELEMENTS(forms)); i++) {
        const char *scope_end = g_strrstr(forms[i], "::");
        if (fnmatch(pattern, forms[i], 0) == 0 ||
            (scope_end != NULL && fnmatch(pattern, scope_end + 2, 0) == 0))
            return true;
    }
    return fnmatch(pattern, function, 0) == 0;
}

bool skips_cover(const Skips *skips, const Frame *frame, Edition edition)
{
    for (const char *const *pattern = skips->functions;
         frame->function != NULL && pattern != NULL && *pattern != NULL; pattern++) {
        if (names_function(*pattern, frame->function, edition))
            return true;
    }
    return folders_cover(skips->folders, skips->project, frame);
}
