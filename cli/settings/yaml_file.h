/* A YAML file that a person wrote, walked with errors that give the line. */
#ifndef AUDIT_YAML_FILE_H
#define AUDIT_YAML_FILE_H

#include "base/error.h"
#include "base/measure.h"

typedef struct YamlFile YamlFile;

/* A value in the file, with the key that led to it. Texts live as long as the file. */
typedef struct {
    YamlFile *file;
    int id; /* 0 for an empty file */
    const char *key;
    Measure line;
} Node;

YamlFile *yaml_file_parse(const char *path, const char *bytes, size_t length, GError **error);
void yaml_file_free(YamlFile *file);
Node yaml_file_root(YamlFile *file);

/* A copy that lives as long as the file. Takes `text`. */
const char *yaml_file_keep(YamlFile *file, char *text);

/* Puts the node's place and key before an error that is already set. Returns false. */
bool node_prefix_error(const Node *node, GError **error);

/* The node's text, which is not empty; NULL with an error if it is anything else. */
const char *node_text(const Node *node, GError **error);

/* An array of Node. A single value is a list of one, and an empty one a list of none. */
GArray *node_items(const Node *node);

/* An array of Node, with no key twice. Unless `keys` is NULL, each key is one of those. */
GArray *node_entries(const Node *node, const char *const *keys, GError **error);

/* A row of a table that describes a mapping. `read` gets the member of the target at `offset`. */
typedef struct {
    const char *name;
    bool (*read)(const Node *node, void *member, GError **error);
    size_t offset;
} KeyReader;

/* `keys` ends with an empty row. */
bool node_read(const Node *node, const KeyReader *keys, void *target, GError **error);

#endif
