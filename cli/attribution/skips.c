#include "attribution/skips.h"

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

bool skips_cover(const Skips *skips, const Frame *frame)
{
    g_autofree char *bare =
        frame->function != NULL ? g_strndup(frame->function, strcspn(frame->function, "<")) : NULL;
    for (const char *const *pattern = skips->functions;
         bare != NULL && pattern != NULL && *pattern != NULL; pattern++) {
        const char *scope_end = g_strrstr(bare, "::");
        if (fnmatch(*pattern, frame->function, 0) == 0 || fnmatch(*pattern, bare, 0) == 0 ||
            (scope_end != NULL && fnmatch(*pattern, scope_end + 2, 0) == 0))
            return true;
    }
    const char *path = frame->file != NULL ? frame->file : frame->module;
    for (const char *const *folder = skips->folders;
         path != NULL && folder != NULL && *folder != NULL; folder++) {
        g_autofree char *name = path_in_project(**folder != '/' ? skips->project : NULL, path);
        if (is_in_folder(name, *folder))
            return true;
    }
    return false;
}
