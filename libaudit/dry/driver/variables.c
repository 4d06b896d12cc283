#include "variables.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum {
    SYMBOL_CUDA_OBJECT = 13
};

static void list_cubin(const char *image, VariableTaker *take, void *self)
{
    const Elf64_Ehdr *header = (const void *)image;
    const Elf64_Shdr *sections = (const void *)(image + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        const Elf64_Sym *symbols = (const void *)(image + table->sh_offset);
        for (size_t i = 0; table->sh_type == SHT_SYMTAB && i < table->sh_size / sizeof *symbols;
             i++) {
            const char *name = image + sections[table->sh_link].sh_offset + symbols[i].st_name;
            const int type = ELF64_ST_TYPE(symbols[i].st_info);
            if (type == STT_OBJECT || type == SYMBOL_CUDA_OBJECT)
                take(self, name, strlen(name), symbols[i].st_size);
        }
    }
}

/* The line is such as ".visible .global .align 4 .u32 table[16] = {1, 2};". */
static void read_declaration(const char *word, VariableTaker *take, void *self)
{
    bool is_variable = false;
    size_t bytes = 0;
    for (; *word == '.' || (*word >= '0' && *word <= '9'); word += strspn(word, " \t")) {
        is_variable |= strncmp(word, ".global", 7) == 0 || strncmp(word, ".const", 6) == 0;
        if (word[0] == '.' && word[1] != '\0' && strchr("busf", word[1]))
            bytes = strtoul(word + 2, NULL, 10) / 8;
        word += strcspn(word, " \t\n");
    }
    const size_t length = strcspn(word, " \t\n[=;");
    for (const char *extent = word + length; *extent == '['; extent += strcspn(extent, "]\n") + 1) {
        char *end;
        bytes *= strtoul(extent + 1, &end, 10);
        if (*end != ']')
            return;
    }
    if (is_variable && bytes > 0)
        take(self, word, length, bytes);
}

bool image_list_variables(const char *image, VariableTaker *take, void *self)
{
    if (strncmp(image, ELFMAG, SELFMAG) == 0) {
        list_cubin(image, take, self);
        return true;
    }
    if (!strstr(image, ".version"))
        return false;
    for (const char *line = image; line; line = strchr(line, '\n')) {
        line += strspn(line, " \t\n");
        read_declaration(line, take, self);
    }
    return true;
}
