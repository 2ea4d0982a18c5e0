// One ELF file, mapped or in memory. It never changes once opened, so threads may share it.
// Addresses are those of the file (as in its program headers and symbols), not of a process.
#pragma once

#include "base/error.h"
#include "binary/file_root.h"

struct image;
struct pe_image;

// Maps the regular file behind `fd` and takes `fd`, also on failure. `path` is where the process saw it, and
// guides the search for debug files. Reads only the headers. If the file is later truncated, its bytes read
// as zeros and no signal is raised.
MUST_USE struct error *image_open(int fd, const char *path, struct image **out);
// The same for a plain file at a path in `root`, which becomes the image's.
MUST_USE struct error *image_open_path(struct file_root *root, const char *path, struct image **out);
// The same for a file's bytes in a block from malloc, which it takes. Section headers may be missing.
MUST_USE struct error *image_from_memory(void *block, size_t size, const char *path, struct image **out);
void image_destroy(struct image *image); // accepts NULL
// Says which root the image's path, and the names of files inside it, belong to. The image holds `root`. Call
// it before the image is shared.
void image_set_root(struct image *image, struct file_root *root);
struct file_root *image_root(const struct image *image);

// Whether the file was written to since it was opened, so that nothing read from it can be trusted.
bool image_changed(const struct image *image);

const char *image_path(const struct image *image);
uint16_t image_machine(const struct image *image);      // EM_X86_64 and so on
struct bytes image_build_id(const struct image *image); // empty if it has none
uint64_t image_entry(const struct image *image);
// A .NET assembly with native code (ready_to_run.h) opens too, with its sections as segments. Otherwise NULL.
const struct pe_image *image_assembly(const struct image *image);

// The address that a byte of the file is loaded at. `offset` is that of an executable mapping, and so may lie
// up to a page before the segment's own start. Returns false if no executable segment is there.
bool image_code_address(const struct image *image, uint64_t offset, uint64_t *address);
// The same for a mapping of `size` bytes, which also works for most debug files, whose offsets are their own.
bool image_mapping_address(const struct image *image, uint64_t offset, uint64_t size, uint64_t *address);
// Whether it has machine code, which a debug file has not.
bool image_has_code(const struct image *image);
// Whether `address` is among the variables, rather than in the code.
bool image_has_data_at(const struct image *image, uint64_t address);
// The loaded bytes from `address` to the end of their segment. Empty if the file has none there.
struct bytes image_bytes_at(const struct image *image, uint64_t address);

struct image_region {
    struct bytes bytes; // empty if there is no such region
    uint64_t address;
};

// A section that is stored plainly. Empty if it is absent, compressed or has no bytes in the file.
struct image_region image_section(const struct image *image, const char *name);
// The first segment of a type, such as PT_GNU_EH_FRAME.
struct image_region image_segment(const struct image *image, uint32_t type);

// ELF's own structures, the same for 32 and 64 bits. Bytes that lie outside the file read as empty.

struct section {
    const char *name; // never NULL
    uint32_t type, link;
    uint64_t flags, address, size;
    struct bytes bytes; // as stored, so perhaps compressed
};

struct segment {
    uint32_t type, flags;
    uint64_t offset, address, file_size, memory_size, alignment;
};

// Lends the sections of another kind of file to the readers of DWARF. It borrows them; the first is SHT_NULL.
MUST_USE struct image *image_of_sections(const struct section *sections, size_t count, const char *path);

size_t image_word_size(const struct image *image); // 4 or 8
struct bytes image_bytes(const struct image *image);
size_t image_section_count(const struct image *image);
// These two give the type SHT_NULL if there is no such section. Of several with one name the last is found:
// in a .dwo file, GCC puts each type in a .debug_info.dwo of its own before the one for the code.
struct section image_section_at(const struct image *image, size_t index);
struct section image_find_section(const struct image *image, const char *name);
const struct segment *image_segments(const struct image *image, size_t *count);
