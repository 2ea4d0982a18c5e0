#include "symbol/dwarf_sections.h"

#include "base/memory.h"
#include "binary/compression.h"

#include <string.h>

#define MOST_PREFAULTED (64 * MIB)

static const char *const section_names[DWARF_SECTION_COUNT] = {
    [DWARF_INFO] = ".debug_info",         [DWARF_ABBREV] = ".debug_abbrev",
    [DWARF_STR] = ".debug_str",           [DWARF_STR_OFFSETS] = ".debug_str_offsets",
    [DWARF_LINE_STR] = ".debug_line_str", [DWARF_ADDR] = ".debug_addr",
    [DWARF_RANGES] = ".debug_ranges",     [DWARF_RNGLISTS] = ".debug_rnglists",
    [DWARF_TYPES] = ".debug_types",       [DWARF_LINE] = ".debug_line",
    [DWARF_ARANGES] = ".debug_aranges",   [DWARF_CU_INDEX] = ".debug_cu_index",
};

static struct section find_section(const struct image *image, enum dwarf_section id,
                                   enum dwarf_file_kind kind)
{
    bool has_suffix = kind != DWARF_FILE_PLAIN && id != DWARF_CU_INDEX;
    AUTO_FREE char *name = text_format("%s%s", section_names[id], has_suffix ? ".dwo" : "");
    return debug_section_find(image, name);
}

// The size comes from the file, so failure is the file's fault and must not end the process.
static uint8_t *allocate_block(size_t size)
{
    uint8_t *block = malloc(size);
    if (block) // one fault for each page would add a third to the time of inflating
        memory_prefault(block, MIN(size, MOST_PREFAULTED));
    return block;
}

// libdw takes it on trust that a string ends within its section.
static void trim_to_last_string(struct bytes *strings)
{
    const uint8_t *end = strings->size ? memrchr(strings->data, 0, strings->size) : NULL;
    strings->size = end ? (size_t)(end + 1 - strings->data) : 0;
}

struct dwarf_sections dwarf_sections_load(const struct image *image, enum dwarf_file_kind kind)
{
    struct dwarf_sections sections = {0};
    struct section stored[DWARF_SECTION_COUNT];
    size_t sizes[DWARF_SECTION_COUNT] = {0}, total = 0;
    for (enum dwarf_section id = 0; id < DWARF_SECTION_COUNT; id++) {
        stored[id] = find_section(image, id, kind);
        if (section_is_compressed(&stored[id]) || kind == DWARF_FILE_SPLIT)
            total += sizes[id] = section_content_size(image, &stored[id]);
        else
            sections.of[id] = stored[id].bytes;
    }
    uint8_t *next = sections.block = total ? allocate_block(total) : NULL;
    for (enum dwarf_section id = 0; id < DWARF_SECTION_COUNT; id++) {
        if (next && sizes[id] && section_read(image, &stored[id], next, sizes[id])) {
            sections.of[id] = (struct bytes){next, sizes[id]};
            next += sizes[id];
        }
        sections.is_damaged |= stored[id].size && !sections.of[id].size;
    }
    trim_to_last_string(&sections.of[DWARF_STR]);
    trim_to_last_string(&sections.of[DWARF_LINE_STR]);
    return sections;
}

void dwarf_sections_free(struct dwarf_sections *sections)
{
    free(sections->block);
    *sections = (struct dwarf_sections){0};
}

// An ELF file in which every section is one byte long, until its data is pointed at the real bytes.
struct headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[DWARF_ARANGES + 2];
    char names[DWARF_ARANGES * sizeof ".debug_str_offsets" + 1];
};

static struct headers *make_headers(const struct dwarf_sections *sections)
{
    struct headers *headers = NEW(struct headers);
    headers->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shoff = offsetof(struct headers, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = COUNT_OF(headers->sections),
        .e_shstrndx = COUNT_OF(headers->sections) - 1,
    };
    headers->sections[headers->file.e_shstrndx] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                                               .sh_offset = offsetof(struct headers, names),
                                                               .sh_size = sizeof headers->names};
    char *name = headers->names + 1;
    for (enum dwarf_section id = 0; id < DWARF_ARANGES; id++) {
        if (!sections->of[id].size)
            continue;
        headers->sections[id + 1] =
            (Elf64_Shdr){.sh_name = (uint32_t)(name - headers->names), .sh_type = SHT_PROGBITS, .sh_size = 1};
        name = stpcpy(name, section_names[id]) + 1;
    }
    return headers;
}

static void point_at(Elf_Data *data, struct bytes bytes)
{
    if (data) {
        data->d_buf = (void *)bytes.data;
        data->d_size = bytes.size;
    }
}

// libdw's own handler would exit, with a status of its own.
static __attribute__((noreturn)) void run_out_of_memory(void)
{
    memory_checked(NULL);
    abort();
}

struct dwarf_view dwarf_view_open(const struct dwarf_sections *sections)
{
    struct dwarf_view view = {.headers = make_headers(sections), .info = sections->of[DWARF_INFO]};
    elf_version(EV_CURRENT);
    view.elf = elf_memory(view.headers, sizeof(struct headers));
    for (enum dwarf_section id = 0; id < DWARF_ARANGES; id++) {
        if (!sections->of[id].size)
            continue;
        // Versions of libdw differ in which of the two they ask for.
        Elf_Scn *section = elf_getscn(view.elf, id + 1);
        point_at(elf_getdata(section, NULL), sections->of[id]);
        point_at(elf_rawdata(section, NULL), sections->of[id]);
    }
    view.dwarf = view.elf ? dwarf_begin_elf(view.elf, DWARF_C_READ, NULL) : NULL;
    if (view.dwarf)
        dwarf_new_oom_handler(view.dwarf, run_out_of_memory);
    return view;
}

void dwarf_view_close(struct dwarf_view *view)
{
    dwarf_end(view->dwarf);
    elf_end(view->elf);
    free(view->headers);
    *view = (struct dwarf_view){0};
}
