/* Imports one process's folder of a spool. */
#ifndef AUDIT_PROCESS_IMPORT_H
#define AUDIT_PROCESS_IMPORT_H

#include "import/decoder.h"
#include "import/spool_reader.h"

typedef struct {
    RunContext *run;
    Catalog *catalog;
    char *folder;
    SpoolProcess description; /* as last read; zero until the process has written it */
    int64_t id;
    SpoolReader *reader;
    Decoder *decoder;
    GError *damage; /* nothing after it is read */
    bool is_behind; /* the last step left records unread */
    bool discards;  /* what the next steps read is deleted from the spool */
    bool finished;
    bool is_emptied; /* all its segments were discarded */
    DecodedProcess result;
} ProcessImport;

ProcessImport *process_import_new(RunContext *run, Catalog *catalog, const char *folder);
void process_import_free(ProcessImport *process);

/* Takes a few milliseconds' worth of records. False if there were none; the description then tells
 * the state that the process was in before they ran out. */
bool process_import_step(ProcessImport *process);

/* Stores the process, with a caveat for anything that it lost. `trim` frees the disk that it no
 * longer needs, and is only for a process that has gone. */
void process_import_finish(ProcessImport *process, bool trim);

#endif
