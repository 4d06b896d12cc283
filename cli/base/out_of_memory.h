/* Makes running out of memory a plain error. Left alone, GLib would abort, and Jansson would leave
 * out of a document whatever it had no room for. */
#ifndef AUDIT_OUT_OF_MEMORY_H
#define AUDIT_OUT_OF_MEMORY_H

/* From now on, a failed allocation removes the unfinished output and exits with this status. */
void exit_when_out_of_memory(int status);

/* For a failed allocation in any other library. */
_Noreturn void exit_out_of_memory(void);

#endif
