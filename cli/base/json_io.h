/* JSON text on its way in and out: bounded when it is parsed, harmless when it is printed. */
#ifndef AUDIT_JSON_IO_H
#define AUDIT_JSON_IO_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* Whether the text holds so many values that parsing it would take too much memory. */
bool json_is_too_dense(const char *text);

/* As json_dumps, with whatever a terminal would obey as \uXXXX. Free the text with g_free. */
char *json_encode(const json_t *value, size_t flags);

#endif
