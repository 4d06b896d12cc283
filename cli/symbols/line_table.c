#include "symbols/line_table.h"

#include <dwarf.h>
#include <gelf.h>
#include <stdbool.h>
#include <string.h>

/* Once anything is out of bounds or unknown, `at` is NULL and all that follows reads as 0. */
typedef struct {
    const uint8_t *at, *end;
    size_t offset_bytes;
} Reader;

static const uint8_t *take(Reader *reader, uint64_t length)
{
    const uint8_t *taken = reader->at;
    bool fits = taken != NULL && length <= (uint64_t)(reader->end - taken);
    reader->at = fits ? taken + length : NULL;
    return fits ? taken : NULL;
}

/* Little-endian, as is every machine that CUDA runs on. */
static uint64_t read_fixed(Reader *reader, size_t length)
{
    const uint8_t *bytes = take(reader, length);
    uint64_t value = 0;
    if (bytes != NULL)
        memcpy(&value, bytes, length);
    return value;
}

static uint64_t read_leb128(Reader *reader)
{
    uint64_t value = 0, byte = 0x80;
    for (unsigned shift = 0; shift < 64 && byte >= 0x80; shift += 7) {
        byte = read_fixed(reader, 1);
        value |= (byte & 0x7f) << shift;
    }
    return value;
}

static void skip_form(Reader *reader, uint64_t form)
{
    static const uint8_t fixed_bytes[] = {
        [DW_FORM_data1] = 1, [DW_FORM_data2] = 2,   [DW_FORM_data4] = 4,
        [DW_FORM_data8] = 8, [DW_FORM_data16] = 16,
    };
    if (form < G_N_ELEMENTS(fixed_bytes) && fixed_bytes[form] > 0)
        take(reader, fixed_bytes[form]);
    else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
        take(reader, reader->offset_bytes);
    else if (form == DW_FORM_udata)
        read_leb128(reader);
    else if (form == DW_FORM_block)
        take(reader, read_leb128(reader));
    else if (form == DW_FORM_string && reader->at != NULL)
        take(reader, strnlen((const char *)reader->at, (size_t)(reader->end - reader->at)) + 1);
    else
        reader->at = NULL;
}

/* Folders and files are listed alike: what each entry holds, and then the entries. */
static void read_entries(Reader *reader, GPtrArray *checksums)
{
    /* An assembler writes this for a file that it was given no checksum for. */
    static const uint8_t blank[MD5_BYTES];
    uint64_t contents[UINT8_MAX], forms[UINT8_MAX];
    size_t field_count = read_fixed(reader, 1);
    for (size_t i = 0; i < field_count; i++) {
        contents[i] = read_leb128(reader);
        forms[i] = read_leb128(reader);
    }
    for (uint64_t left = read_leb128(reader); left > 0 && field_count > 0 && reader->at != NULL;
         left--) {
        const uint8_t *md5 = NULL;
        for (size_t i = 0; i < field_count; i++) {
            if (contents[i] == DW_LNCT_MD5 && forms[i] == DW_FORM_data16)
                md5 = take(reader, MD5_BYTES);
            else
                skip_form(reader, forms[i]);
        }
        bool known = md5 != NULL && memcmp(md5, blank, MD5_BYTES) != 0;
        if (checksums != NULL)
            g_ptr_array_add(checksums, known ? (void *)md5 : NULL);
    }
}

/* libdw has already decompressed it. */
static Reader line_section(Dwarf_Die *unit)
{
    Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(unit->cu));
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return (Reader){0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) != NULL ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (g_strcmp0(name, ".debug_line") != 0 && g_strcmp0(name, ".zdebug_line") != 0)
            continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data != NULL && data->d_buf != NULL)
            return (Reader){data->d_buf, (const uint8_t *)data->d_buf + data->d_size, 4};
    }
    return (Reader){0};
}

GPtrArray *line_table_read(const uint8_t *table, size_t most_bytes)
{
    GPtrArray *checksums = g_ptr_array_new();
    Reader reader = {table, table + most_bytes, 4};
    if (read_fixed(&reader, 4) == DWARF3_LENGTH_64_BIT) {
        reader.offset_bytes = 8;
        take(&reader, 8);
    }
    if (read_fixed(&reader, 2) != 5)
        return checksums;
    /* Two sizes, the header's length, and five settings of the line program. */
    take(&reader, 2 + reader.offset_bytes + 5);
    uint64_t opcode_base = read_fixed(&reader, 1);
    take(&reader, opcode_base - 1);
    read_entries(&reader, NULL);
    read_entries(&reader, checksums);
    if (reader.at == NULL)
        g_ptr_array_set_size(checksums, 0);
    return checksums;
}

GPtrArray *line_table_checksums(Dwarf_Die *unit)
{
    Dwarf_Attribute found;
    Dwarf_Word offset;
    Reader section = line_section(unit);
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &found), &offset) != 0 ||
        take(&section, offset) == NULL)
        return g_ptr_array_new();
    return line_table_read(section.at, (size_t)(section.end - section.at));
}
