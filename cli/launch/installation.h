/* The files that come with the command, found relative to it so that an installation can move. */
#ifndef AUDIT_INSTALLATION_H
#define AUDIT_INSTALLATION_H

#define SHIM_LIBRARY "libaudit-shim.so"
#define NVML_LIBRARY "libaudit-nvml.so"
#define ALIAS_LIBRARY "libaudit-alias.so"
#define DRY_LIBRARY "libaudit-dry.so"
#define PROBE_PROGRAM "probe"
#define WITNESS_PROGRAM "signal-witness"

/* Returns one such file's absolute path, whether or not it is there. The caller frees it. */
char *installation_file(const char *name);

#endif
