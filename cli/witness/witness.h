/* What `audit run` and its signal witness say to each other.
 *
 * A signal does not tell whether it was sent to one process or to a group. So the witness sits in
 * audit's group with every signal blocked: one that it has too went to the whole group. It is a
 * program of its own, so that `killall audit` and `pidof audit` pass it by.
 *
 * Its standard input is a socket. It answers each question with a bool, and ends with the socket.
 */
#ifndef AUDIT_WITNESS_H
#define AUDIT_WITNESS_H

#include <sys/types.h>

/* Have you had this signal from this sender? */
typedef struct {
    int signal_number;
    pid_t sender;
} WitnessQuestion;

#endif
