// Headers are read here rather than by libelf, whose handles change on first use and cannot be shared.
#include "binary/image.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "binary/elf_note.h"
#include "binary/mapping.h"
#include "binary/parts.h"
#include "binary/ready_to_run.h"

#include <elf.h>
#include <errno.h>

enum { MAX_BUILD_ID = 64, SMALLEST_PAGE = 4096, MIDDLE_PAGE = 16384, LARGEST_PAGE = 65536 };

struct image {
    char *path;
    struct file_root *root;
    struct bytes bytes;
    struct mapping *mapping; // or else
    void *block;
    struct pe_image *assembly;
    size_t word_size;
    uint16_t machine;
    uint64_t entry;
    struct segment *segments;
    size_t segment_count;
    // Section headers lie at the end of the file and are left unread until someone asks.
    struct bytes section_headers;
    size_t section_names_index;
    const struct section *given_sections; // in place of the headers
    size_t given_count;
    uint8_t build_id[MAX_BUILD_ID];
    size_t build_id_size;
    const uint8_t *stored_build_id;
};

static struct bytes slice(const struct image *image, uint64_t offset, uint64_t size)
{
    if (offset > image->bytes.size || size > image->bytes.size - offset)
        return (struct bytes){0};
    return (struct bytes){image->bytes.data + offset, size};
}

static size_t section_header_size(const struct image *image)
{
    return image->word_size == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

static struct section read_section(const struct image *image, size_t index, uint32_t *name_offset)
{
    struct section section = {.name = ""};
    *name_offset = 0;
    if (index >= image_section_count(image))
        return section;
    struct cursor cursor = cursor_over(image->section_headers);
    cursor_seek(&cursor, index * section_header_size(image));
    *name_offset = cursor_u32(&cursor);
    section.type = cursor_u32(&cursor);
    section.flags = cursor_uint(&cursor, image->word_size);
    section.address = cursor_uint(&cursor, image->word_size);
    uint64_t offset = cursor_uint(&cursor, image->word_size);
    section.size = cursor_uint(&cursor, image->word_size);
    section.link = cursor_u32(&cursor);
    if (section.type != SHT_NOBITS)
        section.bytes = slice(image, offset, section.size);
    return section;
}

static void locate_sections(struct image *image, uint64_t offset, uint64_t count, size_t names_index)
{
    if (!offset)
        return;
    size_t header_size = section_header_size(image);
    if (count == 0 || names_index == SHN_XINDEX) { // too large for the file header, so kept in section 0
        uint32_t name;
        image->section_headers = slice(image, offset, header_size);
        struct section first = read_section(image, 0, &name);
        count = count ? count : (uint32_t)first.size;
        names_index = names_index == SHN_XINDEX ? first.link : names_index;
    }
    image->section_headers = slice(image, offset, count * header_size);
    image->section_names_index = names_index;
}

static struct segment read_segment(struct cursor *cursor, size_t word_size)
{
    struct segment segment = {.type = cursor_u32(cursor)};
    if (word_size == 8)
        segment.flags = cursor_u32(cursor);
    segment.offset = cursor_uint(cursor, word_size);
    segment.address = cursor_uint(cursor, word_size);
    cursor_take(cursor, word_size); // the physical address
    segment.file_size = cursor_uint(cursor, word_size);
    segment.memory_size = cursor_uint(cursor, word_size);
    if (word_size == 4)
        segment.flags = cursor_u32(cursor);
    segment.alignment = cursor_uint(cursor, word_size);
    return segment;
}

static struct error *read_segments(struct image *image, uint64_t offset, size_t count)
{
    size_t header_size = image->word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
    struct cursor cursor = cursor_over(slice(image, offset, count * header_size));
    if (count && !cursor.size)
        return error_new(ERROR_CORRUPT, "its program headers are cut short");
    image->segments = NEW_ARRAY(struct segment, count + 1);
    while (image->segment_count < count)
        image->segments[image->segment_count++] = read_segment(&cursor, image->word_size);
    return NULL;
}

static void read_build_id(struct image *image, struct bytes notes, size_t alignment)
{
    struct bytes id = elf_note_find(notes, alignment, ELF_NOTE_GNU, NT_GNU_BUILD_ID);
    if (image->build_id_size || !id.size || id.size > MAX_BUILD_ID)
        return;
    memcpy(image->build_id, id.data, id.size);
    image->build_id_size = id.size;
    image->stored_build_id = id.data;
}

static void find_build_id(struct image *image)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct segment *segment = &image->segments[i];
        if (segment->type == PT_NOTE)
            read_build_id(image, slice(image, segment->offset, segment->file_size),
                          segment->alignment == 8 ? 8 : 4);
    }
    if (!image->build_id_size)
        read_build_id(image, image_section(image, ".note.gnu.build-id").bytes, 4);
}

static struct error *read_assembly(struct image *image)
{
    TRY(ready_to_run_open(image->bytes, &image->assembly));
    image->word_size = 8;
    image->machine = image->assembly->machine == PE_MACHINE_ARM64 ? EM_AARCH64 : EM_X86_64;
    image->segments = NEW_ARRAY(struct segment, image->assembly->sections.count + 1);
    VECTOR_EACH (section, &image->assembly->sections)
        if (section->bytes.size)
            image->segments[image->segment_count++] =
                (struct segment){PT_LOAD,
                                 section->is_code ? PF_X : 0,
                                 (uint64_t)(section->bytes.data - image->bytes.data),
                                 section->address,
                                 section->bytes.size,
                                 section->size,
                                 0};
    return NULL;
}

static struct error *read_headers(struct image *image)
{
    struct cursor cursor = cursor_over(image->bytes);
    const uint8_t *ident = cursor_take(&cursor, EI_NIDENT);
    if (ident && memcmp(ident, "MZ", 2) == 0)
        return read_assembly(image);
    if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0)
        return error_new(ERROR_UNSUPPORTED, "not an ELF file");
    if (ident[EI_DATA] != ELFDATA2LSB || (ident[EI_CLASS] != ELFCLASS32 && ident[EI_CLASS] != ELFCLASS64))
        return error_new(ERROR_UNSUPPORTED, "not a little-endian ELF file of 32 or 64 bits");
    image->word_size = ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;

    cursor_u16(&cursor); // the type
    image->machine = cursor_u16(&cursor);
    cursor_u32(&cursor); // the version
    image->entry = cursor_uint(&cursor, image->word_size);
    uint64_t segments_offset = cursor_uint(&cursor, image->word_size);
    uint64_t sections_offset = cursor_uint(&cursor, image->word_size);
    cursor_take(&cursor, 8); // flags, and sizes that the class implies
    uint16_t segment_count = cursor_u16(&cursor);
    cursor_u16(&cursor);
    uint16_t section_count = cursor_u16(&cursor), names_index = cursor_u16(&cursor);
    if (cursor.failed)
        return error_new(ERROR_CORRUPT, "its ELF header is cut short");

    TRY(read_segments(image, segments_offset, segment_count));
    locate_sections(image, sections_offset, section_count, names_index);
    find_build_id(image);
    return NULL;
}

static struct error *finish_opening(struct image *image, const char *path, struct image **out)
{
    image->path = text_copy(path);
    struct error *error = read_headers(image);
    if (error)
        image_destroy(image);
    else
        *out = image;
    return error_wrap(error, "%s", path);
}

struct error *image_open(int fd, const char *path, struct image **out)
{
    struct mapping *mapping;
    TRY(error_wrap(mapping_open(fd, &mapping), "%s", path));
    struct image *image = NEW(struct image);
    image->mapping = mapping;
    image->bytes = mapping_bytes(mapping);
    return finish_opening(image, path, out);
}

struct error *image_open_path(struct file_root *root, const char *path, struct image **out)
{
    int fd = file_root_open(root, path);
    if (fd < 0)
        return errno == ENODEV ? error_new(ERROR_UNSUPPORTED, "%s: not a regular file", path)
                               : error_os(errno, "%s", path);
    TRY(image_open(fd, path, out));
    image_set_root(*out, root);
    return NULL;
}

struct error *image_from_memory(void *block, size_t size, const char *path, struct image **out)
{
    struct image *image = NEW(struct image);
    image->block = block;
    image->bytes = (struct bytes){block, size};
    return finish_opening(image, path, out);
}

struct image *image_of_sections(const struct section *sections, size_t count, const char *path)
{
    struct image *image = NEW(struct image);
    *image = (struct image){
        .path = text_copy(path), .word_size = 8, .given_sections = sections, .given_count = count};
    return image;
}

void image_destroy(struct image *image)
{
    if (!image)
        return;
    pe_image_destroy(image->assembly);
    mapping_close(image->mapping);
    free(image->block);
    free(image->segments);
    free(image->path);
    file_root_release(image->root);
    free(image);
}

void image_set_root(struct image *image, struct file_root *root)
{
    image->root = file_root_share(root);
}

struct file_root *image_root(const struct image *image)
{
    return image->root;
}

bool image_changed(const struct image *image)
{
    if (!image->mapping)
        return false;
    // The build id tells even where a copy has put the old time of modification back.
    return mapping_changed(image->mapping) ||
           (image->build_id_size &&
            memcmp(image->stored_build_id, image->build_id, image->build_id_size) != 0);
}

const char *image_path(const struct image *image)
{
    return image->path;
}

uint16_t image_machine(const struct image *image)
{
    return image->machine;
}

struct bytes image_build_id(const struct image *image)
{
    return (struct bytes){image->build_id, image->build_id_size};
}

uint64_t image_entry(const struct image *image)
{
    return image->entry;
}

const struct pe_image *image_assembly(const struct image *image)
{
    return image->assembly;
}

size_t image_word_size(const struct image *image)
{
    return image->word_size;
}

struct bytes image_bytes(const struct image *image)
{
    return image->bytes;
}

const struct segment *image_segments(const struct image *image, size_t *count)
{
    *count = image->segment_count;
    return image->segments;
}

bool image_has_data_at(const struct image *image, uint64_t address)
{
    for (const struct segment *segment = image->segments; segment < image->segments + image->segment_count;
         segment++)
        if (segment->type == PT_LOAD && (segment->flags & (PF_W | PF_X)) == PF_W &&
            address - segment->address < segment->memory_size)
            return true;
    return false;
}

static bool is_code_segment(const struct segment *segment)
{
    return segment->type == PT_LOAD && segment->flags & PF_X;
}

bool image_code_address(const struct image *image, uint64_t offset, uint64_t *address)
{
    // Segments can share a page of the file. A mapping starts in its segment's first page unless it was
    // split.
    const struct segment *found = NULL;
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct segment *segment = &image->segments[i];
        if (!is_code_segment(segment))
            continue;
        if (offset == segment->offset - segment->offset % SMALLEST_PAGE) {
            found = segment;
            break;
        }
        bool inside = offset - segment->offset < segment->file_size;
        bool starts_larger_page = offset == segment->offset - segment->offset % MIDDLE_PAGE ||
                                  offset == segment->offset - segment->offset % LARGEST_PAGE;
        if (inside || (!found && starts_larger_page))
            found = segment;
    }
    if (found)
        *address = found->address + (offset - found->offset);
    return found != NULL;
}

// The part of the segment that the file still has.
static struct bytes segment_bytes(const struct image *image, const struct segment *segment)
{
    return slice(image, segment->offset, MIN(segment->file_size, image->bytes.size - segment->offset));
}

bool image_has_code(const struct image *image)
{
    // A debug file may keep the sizes of the segments, or the headers and notes at the start of one.
    if (image_find_section(image, ".text").type == SHT_NOBITS)
        return false;
    for (size_t i = 0; i < image->segment_count; i++)
        if (is_code_segment(&image->segments[i]) && image->segments[i].file_size)
            return true;
    return false;
}

bool image_mapping_address(const struct image *image, uint64_t offset, uint64_t size, uint64_t *address)
{
    if (image_has_code(image))
        return image_code_address(image, offset, address);
    const struct segment *code = NULL, *first = NULL;
    for (const struct segment *at = image->segments; at < image->segments + image->segment_count; at++) {
        if (code && is_code_segment(at))
            return false;
        code = is_code_segment(at) ? at : code;
        first = !first && at->type == PT_LOAD ? at : first;
    }
    for (uint64_t page = SMALLEST_PAGE; code && page <= LARGEST_PAGE; page *= 4) {
        uint64_t lead = code->address % page, pages = (lead + code->memory_size + page - 1) / page;
        if (pages * page == size || (code == first && !offset)) {
            *address = code->address - lead;
            return true;
        }
    }
    return false;
}

struct bytes image_bytes_at(const struct image *image, uint64_t address)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct segment *segment = &image->segments[i];
        struct bytes bytes = segment_bytes(image, segment);
        uint64_t skipped = address - segment->address;
        if (segment->type == PT_LOAD && skipped < bytes.size)
            return (struct bytes){bytes.data + skipped, bytes.size - skipped};
    }
    return (struct bytes){0};
}

struct image_region image_segment(const struct image *image, uint32_t type)
{
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].type == type)
            return (struct image_region){segment_bytes(image, &image->segments[i]),
                                         image->segments[i].address};
    return (struct image_region){0};
}

size_t image_section_count(const struct image *image)
{
    return image->given_count + image->section_headers.size / section_header_size(image);
}

struct section image_section_at(const struct image *image, size_t index)
{
    if (image->given_count)
        return image->given_sections[index < image->given_count ? index : 0];
    uint32_t name;
    struct bytes names = read_section(image, image->section_names_index, &name).bytes;
    struct section section = read_section(image, index, &name);
    section.name = string_table_at(names, name);
    return section;
}

struct section image_find_section(const struct image *image, const char *name)
{
    for (size_t i = image_section_count(image); i-- > 1;) {
        struct section section = image_section_at(image, i);
        if (strcmp(section.name, name) == 0)
            return section;
    }
    return (struct section){.name = ""};
}

struct image_region image_section(const struct image *image, const char *name)
{
    struct section section = image_find_section(image, name);
    if (section.flags & SHF_COMPRESSED || !section.bytes.size)
        return (struct image_region){0};
    return (struct image_region){section.bytes, section.address};
}
