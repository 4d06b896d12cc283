/* Reads the functions of a loaded module from its file, which alone has the local symbols. */
#ifndef AUDIT_LOADING_SYMBOL_TABLE_H
#define AUDIT_LOADING_SYMBOL_TABLE_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    void *file;
    size_t file_bytes;
    uintptr_t load_bias;
    const ElfW(Sym) * symbols;
    size_t count;
    const char *names;
    size_t names_bytes;
} SymbolTable;

typedef struct {
    const char *name; /* It is valid until the table is closed. */
    uint8_t *code;
    size_t bytes;
} FunctionSymbol;

/* Opens the full table, or the exported symbols of a stripped file. Returns false if the file
 * cannot be read or is no longer the one that was loaded. */
bool symbol_table_open(SymbolTable *table, const struct dl_phdr_info *module);
void symbol_table_close(SymbolTable *table);

/* Steps through the defined functions whose names start with "cu", "__cu", "nccl" or "libcudart_".
 */
bool symbol_table_next(const SymbolTable *table, size_t *cursor, FunctionSymbol *function);

/* Says whether the module imports or exports this name. It reads no file, so it is cheap. */
bool module_mentions(const struct dl_phdr_info *module, const char *name);

#endif
