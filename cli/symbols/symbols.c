#include "symbols/symbols.h"

#include "base/file.h"
#include "base/names.h"
#include "symbols/address_index.h"
#include "symbols/line_rows.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* libdw's own look-ups scan every symbol, miss the bodies of lambdas, and need an index that
 * Clang does not write. So we keep indexes of our own. */
struct Symbols {
    Dwfl *session;
    GArray *names;
    GArray *units;
    Dwarf_Addr debug_bias;
    GHashTable *functions_of_unit;
    GHashTable *names_by_symbol; /* made when first needed */
    int64_t built_ns;
    char *unreadable;
};

static bool is_same_build(Dwfl_Module *file, const struct stat *status, const ModuleRecord *module)
{
    if (module->build_id_length == 0) {
        return module->file_bytes == (uint64_t)status->st_size &&
               module->mtime_ns == (uint64_t)file_modified_ns(status);
    }
    const unsigned char *id;
    GElf_Addr unused;
    dwfl_module_getelf(file, &unused);
    int length = dwfl_module_build_id(file, &id, &unused);
    return length >= (int)module->build_id_length &&
           memcmp(id, module->build_id, module->build_id_length) == 0;
}

static void index_names(Symbols *symbols, Dwfl_Module *file)
{
    int count = dwfl_module_getsymtab(file);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name = dwfl_module_getsym_info(file, i, &symbol, &start, NULL, NULL, NULL);
        if (name == NULL || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0)
            continue;
        CodeRange range = {start, start + symbol.st_size, .symbol = name};
        g_array_append_val(symbols->names, range);
    }
    address_index_sort(symbols->names);
}

static const char *text_of(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

/* Such a unit has lines but not the inlined calls, so a line could be any header's. */
static bool lacks_split_part(Dwarf_Die *unit)
{
    uint8_t type = 0;
    Dwarf_Die split = {0};
    dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    return type == DW_UT_skeleton && split.addr == NULL;
}

static char *explain_split(const char *path, Dwarf_Die *unit)
{
    g_autofree char *package = g_strconcat(path, ".dwp", NULL);
    const char *part = text_of(unit, DW_AT_dwo_name);
    if (g_file_test(package, G_FILE_TEST_EXISTS))
        return g_strdup_printf("its debug information is in a .dwp package that libdw %s cannot "
                               "read; keep the .dwo files, or build without -gsplit-dwarf",
                               dwfl_version(NULL));
    return g_strdup_printf("its debug information is split, and %s is missing; keep the .dwo files "
                           "where they were built, or build without -gsplit-dwarf",
                           part != NULL ? part : "a .dwo file");
}

static bool has_compressed_debug_information(Dwfl_Module *file)
{
    GElf_Addr bias;
    Elf *elf = dwfl_module_getelf(file, &bias);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) != NULL && (header.sh_flags & SHF_COMPRESSED))
            return true;
    }
    return false;
}

static void index_units(Symbols *symbols, Dwfl_Module *file, const char *path)
{
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(file, unit, &symbols->debug_bias));) {
        if (!lacks_split_part(unit))
            address_index_add_die(symbols->units, unit);
        else if (symbols->unreadable == NULL)
            symbols->unreadable = explain_split(path, unit);
    }
    if (symbols->units->len == 0 && symbols->unreadable == NULL &&
        has_compressed_debug_information(file))
        symbols->unreadable =
            g_strdup_printf("its debug information is compressed in a way that libdw %s cannot "
                            "read; link with --compress-debug-sections=zlib",
                            dwfl_version(NULL));
    address_index_sort(symbols->units);
}

Symbols *symbols_open(const char *path, int descriptor, const ModuleRecord *module, bool with_lines)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    struct stat status;
    if ((descriptor >= 0 ? fstat(descriptor, &status) : stat(path, &status)) != 0 ||
        !S_ISREG(status.st_mode))
        return NULL;
    /* libdw would otherwise ask these servers for debug files, and wait for them. */
    unsetenv("DEBUGINFOD_URLS");
    Dwfl *session = dwfl_begin(&callbacks);
    int own = descriptor >= 0 ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0) : -1;
    Dwfl_Module *file = dwfl_report_elf(session, path, path, own, 0, true);
    if (file == NULL && own >= 0)
        close(own);
    dwfl_report_end(session, NULL, NULL);
    if (file == NULL || !is_same_build(file, &status, module)) {
        dwfl_end(session);
        return NULL;
    }
    Symbols *symbols = g_new(Symbols, 1);
    *symbols = (Symbols){
        .session = session,
        .names = address_index_new(),
        .units = address_index_new(),
        .functions_of_unit = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .built_ns = file_modified_ns(&status),
    };
    index_names(symbols, file);
    if (with_lines)
        index_units(symbols, file, path);
    return symbols;
}

void symbols_free(Symbols *symbols)
{
    if (symbols == NULL)
        return;
    g_hash_table_unref(symbols->functions_of_unit);
    g_clear_pointer(&symbols->names_by_symbol, g_hash_table_unref);
    g_array_unref(symbols->units);
    g_array_unref(symbols->names);
    dwfl_end(symbols->session);
    g_free(symbols->unreadable);
    g_free(symbols);
}

static void index_functions(GArray *index, Dwarf_Die *parent, unsigned nesting)
{
    Dwarf_Die child;
    for (int more = dwarf_child(parent, &child); more == 0;
         more = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_subprogram)
            address_index_add_die(index, &child);
        if (nesting < DEEPEST_NESTING && dwarf_haschildren(&child) > 0)
            index_functions(index, &child, nesting + 1);
    }
}

static const GArray *functions_of(Symbols *symbols, Dwarf_Die *unit)
{
    GArray *index = g_hash_table_lookup(symbols->functions_of_unit, unit->addr);
    if (index != NULL)
        return index;
    /* With split debug information, the functions are in the unit's .dwo file. */
    Dwarf_Die split = {0};
    dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    index = address_index_new();
    index_functions(index, split.addr != NULL ? &split : unit, 0);
    address_index_sort(index);
    g_hash_table_insert(symbols->functions_of_unit, unit->addr, index);
    return index;
}

/* Adds the inlined calls below `scope` that hold the address, outermost first. */
static void find_inlined(Dwarf_Die *scope, Dwarf_Addr address, GArray *calls, unsigned nesting)
{
    Dwarf_Die child;
    for (int more = dwarf_child(scope, &child); more == 0; more = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram || dwarf_haspc(&child, address) <= 0)
            continue;
        if (tag == DW_TAG_inlined_subroutine)
            g_array_append_val(calls, child);
        if (nesting < DEEPEST_NESTING)
            find_inlined(&child, address, calls, nesting + 1);
        return;
    }
}

static const char *keep(GStringChunk *texts, char *text)
{
    const char *kept = g_string_chunk_insert_const(texts, text);
    g_free(text);
    return kept;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, attribute, &found), &number);
    return number;
}

static void set_name(Frame *frame, const char *symbol, const char *plain_name, GStringChunk *texts)
{
    char *signature = symbol != NULL ? name_demangle(symbol) : NULL;
    if (signature != NULL) {
        frame->function = keep(texts, name_without_types(signature));
        frame->signature = keep(texts, signature);
    } else if (plain_name != NULL) {
        frame->function = keep(texts, g_strdup(plain_name));
    }
}

static char *source_path(Dwarf_Die *unit, const char *file)
{
    const char *folder = g_path_is_absolute(file) ? "/" : text_of(unit, DW_AT_comp_dir);
    return folder != NULL && g_path_is_absolute(folder) ? g_canonicalize_filename(file, folder)
                                                        : g_strdup(file);
}

static void set_place(Frame *frame, Dwarf_Die *unit, const char *file, Dwarf_Word line,
                      GStringChunk *texts)
{
    if (file == NULL || line == 0)
        return;
    frame->file = keep(texts, source_path(unit, file));
    frame->line = measure_from_unsigned(line);
}

static void set_call_place(Frame *frame, Dwarf_Die *inlined, Dwarf_Die *unit, GStringChunk *texts)
{
    Dwarf_Die own_unit;
    Dwarf_Files *files;
    if (dwarf_diecu(inlined, &own_unit, NULL, NULL) == NULL ||
        dwarf_getsrcfiles(&own_unit, &files, NULL) != 0)
        return;
    const char *file = dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL);
    set_place(frame, unit, file, number_of(inlined, DW_AT_call_line), texts);
}

void symbols_resolve(Symbols *symbols, uint64_t return_address, GArray *frames, GStringChunk *texts)
{
    /* The return address itself may be on the next line, or in the next function. */
    uint64_t address = return_address - 1;
    Dwarf_Addr debug_address = address - symbols->debug_bias;
    Frame frame = {.line = NOT_MEASURED};
    CodeRange *unit = address_index_find(symbols->units, debug_address);
    Dwarf_Die *function = symbols_function_at(symbols, address);
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    if (function != NULL) {
        g_array_append_val(calls, *function);
        find_inlined(function, debug_address, calls, 0);
    }
    Dwarf_Die *innermost = calls->len > 0 ? &g_array_index(calls, Dwarf_Die, calls->len - 1) : NULL;
    Dwarf_Line *row = unit != NULL ? line_row_at(&unit->die, innermost, debug_address) : NULL;
    int line = 0;
    if (row != NULL && dwarf_lineno(row, &line) == 0)
        set_place(&frame, &unit->die, dwarf_linesrc(row, NULL, NULL), (Dwarf_Word)line, texts);
    if (unit == NULL || function == NULL) {
        const char *name = symbols_name_at(symbols, address);
        set_name(&frame, name, name, texts);
        g_array_append_val(frames, frame);
        return;
    }
    for (guint i = calls->len; i-- > 0;) {
        Dwarf_Die *call = &g_array_index(calls, Dwarf_Die, i);
        set_name(&frame, text_of(call, DW_AT_linkage_name), text_of(call, DW_AT_name), texts);
        g_array_append_val(frames, frame);
        frame = (Frame){.line = NOT_MEASURED};
        if (i > 0)
            set_call_place(&frame, call, &unit->die, texts);
    }
}

const char *symbols_unreadable(const Symbols *symbols)
{
    return symbols->unreadable;
}

int64_t symbols_built_ns(const Symbols *symbols)
{
    return symbols->built_ns;
}

const char *symbols_name_at(Symbols *symbols, uint64_t address)
{
    const CodeRange *name = address_index_find(symbols->names, address);
    return name != NULL ? name->symbol : NULL;
}

Dwarf_Die *symbols_function_at(Symbols *symbols, uint64_t address)
{
    address -= symbols->debug_bias;
    CodeRange *unit = address_index_find(symbols->units, address);
    CodeRange *function =
        unit != NULL ? address_index_find(functions_of(symbols, &unit->die), address) : NULL;
    return function != NULL ? &function->die : NULL;
}

uint64_t symbols_entry(Symbols *symbols, const char *symbol)
{
    if (symbols->names_by_symbol == NULL) {
        symbols->names_by_symbol = g_hash_table_new(g_str_hash, g_str_equal);
        for (guint i = 0; i < symbols->names->len; i++) {
            CodeRange *name = &g_array_index(symbols->names, CodeRange, i);
            g_hash_table_insert(symbols->names_by_symbol, (void *)name->symbol, name);
        }
    }
    const CodeRange *name =
        symbol != NULL ? g_hash_table_lookup(symbols->names_by_symbol, symbol) : NULL;
    return name != NULL ? name->start : 0;
}

/* A static function has no linkage name. Its code is its own, or that of a copy which cites it. */
static uint64_t entry_in_unit(Symbols *symbols, Dwarf_Die *function)
{
    Dwarf_Die unit, origin;
    Dwarf_Attribute found;
    if (dwarf_diecu(function, &unit, NULL, NULL) == NULL)
        return 0;
    const GArray *functions = functions_of(symbols, &unit);
    uint64_t entry = 0;
    for (guint i = 0; i < functions->len; i++) {
        CodeRange *code = &g_array_index(functions, CodeRange, i);
        bool cites_it = dwarf_formref_die(dwarf_attr(&code->die, DW_AT_abstract_origin, &found),
                                          &origin) != NULL &&
                        origin.addr == function->addr;
        /* The last match wins, because a function's cold part is placed before its entry. */
        if (cites_it || code->die.addr == function->addr)
            entry = code->start + symbols->debug_bias;
    }
    return entry;
}

const char *symbols_target(Symbols *symbols, Dwarf_Die *function, uint64_t *entry)
{
    const char *symbol = text_of(function, DW_AT_linkage_name);
    if (symbol == NULL && dwarf_hasattr_integrate(function, DW_AT_external))
        symbol = text_of(function, DW_AT_name);
    Dwarf_Addr own_start;
    if (dwarf_lowpc(function, &own_start) == 0 && own_start != 0)
        *entry = own_start + symbols->debug_bias;
    else
        *entry = symbol != NULL ? symbols_entry(symbols, symbol) : entry_in_unit(symbols, function);
    return *entry != 0 ? symbols_name_at(symbols, *entry) : symbol;
}
