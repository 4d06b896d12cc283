/* Saves the bytes of small downloads, including those that graphs make. Thread-safe. */
#ifndef AUDIT_CUPTI_SAVED_DOWNLOADS_H
#define AUDIT_CUPTI_SAVED_DOWNLOADS_H

#include "work.h"

/* Downloads of up to `small_bytes` are all saved. Larger ones, up to `most_bytes`, are saved until
 * too many of about one size have come. An answer with no bytes then says that the limit has fallen
 * below that size. */
void downloads_configure(uint64_t small_bytes, uint64_t most_bytes);
bool downloads_include(uint64_t bytes);

/* The download must have arrived. */
void download_save(const Description *download);

/* `definition` has the CALL_DEFINES_NODE record of a small download. */
void downloads_define_node(const Description *definition);

/* Waits for a graph that has just been launched, if it has any small download, and saves them. */
void downloads_save_of_graph(CUgraphExec executable, CUstream stream);

#endif
