#include "symbol_table.h"

#include "recorder/modules.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Covers the program headers and the build id. */
enum {
    IDENTIFYING_BYTES = 1024
};

static const ElfW(Phdr) * first_segment(const struct dl_phdr_info *module, uint32_t type)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == type)
            return &module->dlpi_phdr[i];
    return NULL;
}

bool module_mentions(const struct dl_phdr_info *module, const char *name)
{
    const Module described = module_describe(module);
    const char *names = module_dynamic_table(&described, DT_STRTAB);
    return names != NULL && memmem(names, module_dynamic_value(&described, DT_STRSZ), name,
                                   strlen(name) + 1) != NULL;
}

static bool holds(const SymbolTable *table, size_t offset, size_t bytes)
{
    return offset <= table->file_bytes && bytes <= table->file_bytes - offset;
}

static bool is_loaded_file(const SymbolTable *table, const struct dl_phdr_info *module)
{
    const ElfW(Phdr) *segment = first_segment(module, PT_LOAD);
    if (!segment)
        return false;
    size_t bytes = segment->p_filesz < IDENTIFYING_BYTES ? segment->p_filesz : IDENTIFYING_BYTES;
    return holds(table, 0, sizeof(ElfW(Ehdr))) && holds(table, segment->p_offset, bytes) &&
           memcmp((const char *)table->file + segment->p_offset,
                  (const void *)(module->dlpi_addr + segment->p_vaddr), bytes) == 0;
}

static bool select_section(SymbolTable *table, uint32_t type)
{
    const char *file = table->file;
    const ElfW(Ehdr) *header = table->file;
    if (!holds(table, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr))))
        return false;
    const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);
    for (const ElfW(Shdr) *each = sections; each < sections + header->e_shnum; each++) {
        if (each->sh_type != type || each->sh_link >= header->e_shnum)
            continue;
        const ElfW(Shdr) *names = &sections[each->sh_link];
        if (!holds(table, each->sh_offset, each->sh_size) || names->sh_size == 0 ||
            !holds(table, names->sh_offset, names->sh_size) ||
            file[names->sh_offset + names->sh_size - 1] != '\0')
            return false;
        table->symbols = (const void *)(file + each->sh_offset);
        table->count = each->sh_size / sizeof *table->symbols;
        table->names = file + names->sh_offset;
        table->names_bytes = names->sh_size;
        return true;
    }
    return false;
}

static bool open_path(SymbolTable *table, const struct dl_phdr_info *module, const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct stat status;
    void *file = fstat(descriptor, &status) == 0
                     ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                     : MAP_FAILED;
    close(descriptor);
    if (file == MAP_FAILED)
        return false;
    *table = (SymbolTable){
        .file = file, .file_bytes = (size_t)status.st_size, .load_bias = module->dlpi_addr};
    if (is_loaded_file(table, module) &&
        (select_section(table, SHT_SYMTAB) || select_section(table, SHT_DYNSYM)))
        return true;
    symbol_table_close(table);
    return false;
}

bool symbol_table_open(SymbolTable *table, const struct dl_phdr_info *module)
{
    if (module->dlpi_name[0] != '\0')
        return open_path(table, module, module->dlpi_name);
    /* The first is the loader itself when a program is started as its argument. */
    return open_path(table, module, "/proc/self/exe") ||
           open_path(table, module, (const char *)getauxval(AT_EXECFN));
}

void symbol_table_close(SymbolTable *table)
{
    munmap(table->file, table->file_bytes);
}

bool symbol_table_next(const SymbolTable *table, size_t *cursor, FunctionSymbol *function)
{
    while (*cursor < table->count) {
        const ElfW(Sym) *symbol = &table->symbols[(*cursor)++];
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
            symbol->st_name >= table->names_bytes)
            continue;
        const char *name = table->names + symbol->st_name;
        if (strncmp(name, "cu", 2) == 0 || strncmp(name, "__cu", 4) == 0 ||
            strncmp(name, "nccl", 4) == 0 || strncmp(name, "libcudart_", 10) == 0) {
            *function = (FunctionSymbol){name, (uint8_t *)(table->load_bias + symbol->st_value),
                                         symbol->st_size};
            return true;
        }
    }
    return false;
}
