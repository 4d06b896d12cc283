/* Hides the secrets in a command line: the value of an option or NAME=value word whose name says
 * token, key, secret or password, and a password in a URL. The caller frees what is returned. */
#ifndef AUDIT_SECRETS_H
#define AUDIT_SECRETS_H

/* The text may be a shell's command, or a message that quotes one. */
char *secrets_hide(const char *text);

/* Takes a program's arguments, which end with NULL. */
char **secrets_hide_in_words(const char *const *words);

#endif
