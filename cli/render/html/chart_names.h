/* What the charts call things. */
#ifndef AUDIT_CHART_NAMES_H
#define AUDIT_CHART_NAMES_H

#include "base/time_cells.h"

#include <glib.h>
#include <jansson.h>

typedef struct {
    const char *name, *hue;
} LaneLook;

extern const LaneLook lane_looks[LANE_END];

/* Printable, and short enough for a chart. */
json_t *json_name(const char *text);

/* A chart's texts, each sent once. The first stands for all that did not fit. */
typedef struct {
    json_t *list;
    GHashTable *places;
    size_t bytes;
} Names;

Names names_new(void);
size_t name_place(Names *names, const char *text);

/* Returns the list, for the caller to own. */
json_t *names_end(Names *names);

#endif
