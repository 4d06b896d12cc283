/* The columns of calls.def, and the macros that turn a row's parameters into C. */
#ifndef AUDIT_CALLS_TABLE_H
#define AUDIT_CALLS_TABLE_H

#include "actions.h"
#include "request.h"

typedef enum {
    FORM_PLAIN,
    FORM_ASYNC
} CallForm;

enum {
    MAX_FUNCTION_NAME_BYTES = 64
};

/* What a driver symbol's name says. */
typedef struct {
    char row[MAX_FUNCTION_NAME_BYTES];     /* cuMemcpyHtoD_v2 */
    char written[MAX_FUNCTION_NAME_BYTES]; /* cuMemcpyHtoD */
    bool per_thread_stream;
} FunctionName;

FunctionName table_parse_name(const char *symbol);

/* The list ends with NULL. */
bool table_starts_with_any(const char *name, const char *const *starts);

/* Says whether a driver function's name is that of a copy, memset or launch, with a row or not. */
bool table_names_work(const char *name);

/* Returns the kind of the record that a call of this function makes if it succeeds. */
CallKind table_kind(Action action, const char *name);

/* PARAMETERS((int, a), (char *, b)) is `int a, char *b`, and ARGUMENTS of the same is `a, b`. */
#define PARAMETERS(...) EACH(PARAMETER_OF, __VA_ARGS__)
#define ARGUMENTS(...) EACH(ARGUMENT_OF, __VA_ARGS__)
#define FIELDS(...) __VA_ARGS__

#define PARAMETER_OF(type, name) type name /* NOLINT(bugprone-macro-parentheses) */
#define ARGUMENT_OF(type, name) name
#define EACH(f, ...)                                                                               \
    EACH_PICK(__VA_ARGS__, EACH11, EACH10, EACH9, EACH8, EACH7, EACH6, EACH5, EACH4, EACH3, EACH2, \
              EACH1, 0)                                                                            \
    (f, __VA_ARGS__)
#define EACH_PICK(a, b, c, d, e, f, g, h, i, j, k, chosen, ...) chosen
#define EACH1(f, pair) f pair
#define EACH2(f, pair, ...) f pair, EACH1(f, __VA_ARGS__)
#define EACH3(f, pair, ...) f pair, EACH2(f, __VA_ARGS__)
#define EACH4(f, pair, ...) f pair, EACH3(f, __VA_ARGS__)
#define EACH5(f, pair, ...) f pair, EACH4(f, __VA_ARGS__)
#define EACH6(f, pair, ...) f pair, EACH5(f, __VA_ARGS__)
#define EACH7(f, pair, ...) f pair, EACH6(f, __VA_ARGS__)
#define EACH8(f, pair, ...) f pair, EACH7(f, __VA_ARGS__)
#define EACH9(f, pair, ...) f pair, EACH8(f, __VA_ARGS__)
#define EACH10(f, pair, ...) f pair, EACH9(f, __VA_ARGS__)
#define EACH11(f, pair, ...) f pair, EACH10(f, __VA_ARGS__)

#endif
