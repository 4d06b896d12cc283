/* The top of the `audit` program. */
#ifndef AUDIT_DISPATCH_H
#define AUDIT_DISPATCH_H

/* Parses the arguments of `audit`, runs the command and prints its error. */
int command_main(int argc, char **argv);

#endif
