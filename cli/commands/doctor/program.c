/* What a program's file says about profiling it. */
#include "commands/doctor/checks.h"
#include "libraries.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    bool has_lines, has_debug_link, has_interpreter, has_device_code, has_runtime, has_library;
    const char *needs_gpu_for;
} ProgramTraits;

static void note_use(ProgramTraits *traits, const KnownLibrary *library)
{
    traits->has_library = true;
    if (library->gpu_use == GPU_USE_REFUSED)
        traits->needs_gpu_for = library->product;
}

static void note_symbol(ProgramTraits *traits, const char *name)
{
    traits->has_runtime |= strcmp(name, "cudaMalloc") == 0 || strcmp(name, "cudaGetLastError") == 0;
    for (const KnownLibrary *library = known_libraries; library->files != NULL; library++) {
        if (g_strcmp0(name, library->symbol) == 0)
            note_use(traits, library);
    }
}

static void note_library(ProgramTraits *traits, const char *name)
{
    traits->has_runtime |= g_str_has_prefix(name, "libcudart.so");
    const KnownLibrary *library = known_library(name);
    if (library != NULL && library->symbol != NULL)
        note_use(traits, library);
}

static const char *string_at(Elf *elf, size_t table, size_t offset)
{
    const char *text = elf_strptr(elf, table, offset);
    return text != NULL ? text : "";
}

static void read_section(ProgramTraits *traits, Elf *elf, Elf_Scn *section, size_t names)
{
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == NULL)
        return;
    const char *name = string_at(elf, names, header.sh_name);
    traits->has_lines |= g_str_has_suffix(name, "debug_line");
    traits->has_debug_link |= strcmp(name, ".gnu_debuglink") == 0;
    traits->has_interpreter |= strcmp(name, ".interp") == 0;
    traits->has_device_code |= strcmp(name, ".nv_fatbin") == 0;
    if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) {
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(data, i, &symbol) != NULL; i++)
            note_symbol(traits, string_at(elf, header.sh_link, symbol.st_name));
    } else if (header.sh_type == SHT_DYNAMIC) {
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Dyn entry;
        for (int i = 0; gelf_getdyn(data, i, &entry) != NULL; i++) {
            if (entry.d_tag == DT_NEEDED)
                note_library(traits, string_at(elf, header.sh_link, entry.d_un.d_val));
        }
    }
}

static bool read_traits(int file, ProgramTraits *traits)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    size_t names = 0;
    bool is_elf = elf_kind(elf) == ELF_K_ELF && elf_getshdrstrndx(elf, &names) == 0 &&
                  elf_nextscn(elf, NULL) != NULL;
    for (Elf_Scn *section = NULL; is_elf && (section = elf_nextscn(elf, section)) != NULL;)
        read_section(traits, elf, section, names);
    elf_end(elf);
    return is_elf;
}

static void say_debug_information(Doctor *doctor, const ProgramTraits *traits, const char *path)
{
    if (traits->has_lines)
        doctor_say(doctor, HEALTH_OK, "lines", NULL, "%s has debug information", path);
    else if (traits->has_debug_link)
        doctor_say(doctor, HEALTH_UNKNOWN, "lines", "Install that file, if reports name no lines.",
                   "%s keeps its debug information in another file", path);
    else
        doctor_say(doctor, HEALTH_WARNING, "lines",
                   "Build it with -g, which does not slow it; -G and -lineinfo are not needed.",
                   "%s has no debug information, so reports will not name its lines", path);
}

static void say_dry_run(Doctor *doctor, const ProgramTraits *traits, bool can_preload)
{
    if (!can_preload)
        doctor_say(doctor, HEALTH_WARNING, "dry run", "Link it dynamically, and without setuid.",
                   "no: nothing can be preloaded into it");
    else if (traits->needs_gpu_for != NULL)
        doctor_say(doctor, HEALTH_WARNING, "dry run", "Profile it on a GPU.", "no: it uses %s",
                   traits->needs_gpu_for);
    else if (traits->has_runtime || (traits->has_library && !traits->has_device_code))
        doctor_say(
            doctor, HEALTH_OK, "dry run", NULL,
            "yes, as far as its file shows; the run will name any call that has no stand-in");
    else if (traits->has_device_code)
        doctor_say(doctor, HEALTH_WARNING, "dry run",
                   "Do not strip it, or link it with -cudart shared.",
                   "no: its static CUDA runtime has lost its symbols");
    else
        doctor_say(doctor, HEALTH_UNKNOWN, "dry run", "Ask about the library that makes the calls.",
                   "it makes no CUDA calls itself");
}

void check_program(Doctor *doctor, const char *path)
{
    struct stat status = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 || fstat(file, &status) != 0) {
        doctor_say(doctor, HEALTH_WARNING, "program",
                   "Make it readable, or reports will name no lines.", "cannot read %s: %s", path,
                   g_strerror(errno));
    }
    if (file < 0)
        return;
    ProgramTraits traits = {0};
    if (read_traits(file, &traits)) {
        bool is_loaded = traits.has_interpreter || strstr(path, ".so") != NULL;
        say_debug_information(doctor, &traits, path);
        say_dry_run(doctor, &traits, is_loaded && !(status.st_mode & (S_ISUID | S_ISGID)));
    } else {
        doctor_say(
            doctor, HEALTH_UNKNOWN, "program",
            "If it is a script, ask about the program that it starts. Python's lines need no "
            "debug information, PyTorch and CuPy can run dry, and JAX needs a GPU.",
            "%s is not a compiled program", path);
    }
    close(file);
}
