/* The one program that `audit run` starts. It keeps audit's descriptors, signal dispositions and
 * process group, and gets once each signal that is sent to audit or to the group. */
#ifndef AUDIT_PROGRAM_H
#define AUDIT_PROGRAM_H

#include "launch/manifest.h"

#include <stdnoreturn.h>

typedef enum {
    PROGRAM_STARTED,
    PROGRAM_NOT_FOUND,
    PROGRAM_NOT_EXECUTABLE,
    PROGRAM_NO_PROCESS
} ProgramStart;

/* Keeps audit's files from taking the number of a closed standard stream. The program still finds
 * that stream closed. Call it before audit opens anything. */
void program_reserve_streams(void);

/* Sets `error` unless the program started. */
ProgramStart program_start(char **command, char **environment, GError **error);

/* Waits up to `wait_ms` for the program to end, and if it has, puts how and when in the manifest.
 */
bool program_has_ended(Manifest *manifest, unsigned wait_ms);

/* Whether Ctrl-C has been pressed since the program ended. */
bool program_interrupted_since_end(void);

/* Ends audit by a signal, as the program was ended, without a core dump of its own. */
noreturn void program_mirror_signal(int signal_number);

#endif
