/* Reads audit.yml. docs/settings.md describes the keys. */
#ifndef AUDIT_SETTINGS_H
#define AUDIT_SETTINGS_H

#include "gate/budget.h"

#define SETTINGS_VERSION 1
#define SETTINGS_MAX_BYTES (256U << 10)

typedef struct {
    char *path;          /* NULL if there is no file */
    const char *project; /* from settings_read: what path_project gives for the file */
    Budget budget;
    GPtrArray *skip_functions, *skip_folders; /* char, ending with NULL */
    GArray *declared_work;                    /* DeclaredWork */
    struct YamlFile *yaml;                    /* holds the texts */
} Settings;

Settings *settings_default(void);

/* Touches no file: `path` is for errors, and for the paths that are relative to it. */
Settings *settings_parse(const char *path, const char *bytes, size_t length, GError **error);
Settings *settings_read(const char *path, GError **error);

void settings_free(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)

#endif
