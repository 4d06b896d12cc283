/* Where in a program each saved result belongs, in terms that outlast a commit: the user's
 * functions and the text of their statements, never an address, a folder or a line's number. */
#ifndef AUDIT_RESULTS_PLACES_H
#define AUDIT_RESULTS_PLACES_H

#include "base/frame.h"
#include "record.h"

#include <jansson.h>

typedef struct {
    const char *function, *file; /* The file has no folder. */
    const char *text; /* This is the statement with no spaces, or "" if it was not to be had. */
    Measure line;
    /* Only a line of the running program has these. */
    const char *path;
    const char *line_text; /* Older files hold this as their text: one line, with its comment. */
} PlaceLine;

typedef struct {
    ResultKind kind;
    Measure process; /* This is its index among the saved processes. */
    const char *thread;
    Measure bytes;
    GArray *lines; /* PlaceLine, innermost first */
    Measure answers, answer_bytes;
    bool writes;      /* A launch here changed a block at least once. */
    bool is_librarys; /* The call was made inside one of NVIDIA's libraries. */
} ResultPlace;

/* One ResultRecord, as the import has resolved it. */
typedef struct {
    int64_t process_id, stack_id;
    const char *command;
    const Stack *stack; /* This may be NULL. */
    const ResultRecord *record;
} ResultEvent;

/* One CallRecord, likewise. */
typedef struct {
    int64_t process_id, stack_id;
    const Stack *stack;   /* This may be NULL. */
    unsigned tests_begun; /* This grows whenever the process turns to another test. */
    const CallRecord *record;
} CallEvent;

typedef struct {
    void (*take)(void *self, const ResultEvent *event);
    void (*take_call)(void *self, const CallEvent *event);
    void *self;
} ResultListener;

/* A place's texts are interned, and live as long as the command. */
ResultPlace *place_of_event(const ResultEvent *event, ResultKind kind, Measure process);
/* This is the place of a stack alone, in any process or thread and at any size. */
ResultPlace *place_of_stack(const Stack *stack);
void place_free(ResultPlace *place);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResultPlace, place_free)

/* Places that may match have the same outline: all but the thread and the lines themselves. */
char *place_outline(const ResultPlace *place);

typedef enum {
    MATCH_NONE,
    MATCH_EDITED_CALLER, /* A line that leads here has been rewritten, and its old text is gone. */
    MATCH_SAME
} PlaceMatch;

/* The two must have the same outline. */
PlaceMatch place_match(const ResultPlace *saved, const ResultPlace *live);

/* Returns a name such as "solver.cu:41", for the caller to free. */
char *place_name(const ResultPlace *place);

/* Likewise names the line of `live` that made a match MATCH_EDITED_CALLER. */
char *place_name_of_edit(const ResultPlace *saved, const ResultPlace *live);

/* Returns a key for the event's process. Each test counts as a process of its own. */
GBytes *process_key(const ResultEvent *event);

/* Returns a lineage as the interned text that a file holds. */
const char *lineage_text(uint64_t lineage);

json_t *place_to_json(const ResultPlace *place);

/* Returns NULL if the value is no place. */
ResultPlace *place_from_json(json_t *value);

#endif
