/* Writes an indented JSON document piece by piece, so that a long one is never whole in memory.
 * A `key` names a member of the open object; inside an array, and for the document, it is NULL. */
#ifndef AUDIT_JSON_STREAM_H
#define AUDIT_JSON_STREAM_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* The significant digits of a number that is not whole. */
#define JSON_DIGITS 12

typedef struct {
    FILE *out;
    int depth;
    bool is_empty; /* The open object or array has nothing in it yet. */
} JsonStream;

void stream_begin_object(JsonStream *stream, const char *key);
void stream_end_object(JsonStream *stream);
void stream_begin_array(JsonStream *stream, const char *key);
void stream_end_array(JsonStream *stream);

/* These take the reference. The second adds all of an object's members to the open one. */
void stream_value(JsonStream *stream, const char *key, json_t *value);
void stream_members(JsonStream *stream, json_t *object);

#endif
