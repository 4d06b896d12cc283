#include "witness/witness.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

/* For a sender that signals audit first and the others next, as timeout and systemd do. */
#define PATIENCE_NS 20000000L

static bool has_had(WitnessQuestion question)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, question.signal_number);
    /* Real-time signals queue up, and may come faster than one for each wait. */
    struct timespec patience = {.tv_nsec = question.signal_number < SIGRTMIN ? PATIENCE_NS : 0};
    for (siginfo_t received;;) {
        if (sigtimedwait(&only, &received, &patience) < 0) {
            if (errno != EINTR)
                return false;
        } else if (received.si_pid == question.sender) {
            return true;
        }
    }
}

int main(void)
{
    for (WitnessQuestion question;
         read(STDIN_FILENO, &question, sizeof question) == sizeof question;) {
        bool answer = has_had(question);
        if (write(STDIN_FILENO, &answer, sizeof answer) != sizeof answer)
            break;
    }
    return 0;
}
