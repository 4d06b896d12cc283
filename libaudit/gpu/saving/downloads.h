/* Saves the bytes of small downloads, including those that graphs make. Thread-safe. */
#ifndef AUDIT_CUPTI_SAVED_DOWNLOADS_H
#define AUDIT_CUPTI_SAVED_DOWNLOADS_H

#include "work.h"

/* The download must have arrived. */
void download_save(const Description *download);

/* `definition` has the CALL_DEFINES_NODE record of a small download. */
void downloads_define_node(const Description *definition);

/* Waits for a graph that has just been launched, if it has any small download, and saves them. */
void downloads_save_of_graph(CUgraphExec executable, CUstream stream);

#endif
