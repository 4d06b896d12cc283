/* Keeps Ctrl-C and its kin from leaving a half-written file behind. */
#ifndef AUDIT_INTERRUPT_H
#define AUDIT_INTERRUPT_H

/* From now on, a signal that ends audit first removes this file. Only the latest is remembered. */
void remove_if_interrupted(const char *path);

/* Removes that file now, for any other sudden end. */
void remove_unfinished_file(void);

#endif
