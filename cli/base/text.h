/* Users' text made safe for a terminal. The caller frees what is returned. */
#ifndef AUDIT_TEXT_H
#define AUDIT_TEXT_H

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>

/* Whether it is a control, or changes the direction of what follows. */
bool text_disturbs_a_terminal(gunichar character);

/* Valid UTF-8 in which control and direction-changing characters are spelled out, as \x1b. */
char *text_printable(const char *text);

/* Terminal columns that printable text takes. */
size_t text_width(const char *text);

/* Printable text cut to `width` columns, with an ellipsis in place of its middle. */
char *text_shorten(const char *text, size_t width);

/* The words as one shell command, quoted only where they need it. */
char *text_shell_command(const char *const *words);

/* The candidate closest to a mistyped word, or NULL if none is close. Not to be freed. */
const char *text_nearest(const char *word, const char *const *candidates);

#endif
