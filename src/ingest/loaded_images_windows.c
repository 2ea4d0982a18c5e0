#include "ingest/loaded_images_windows.h"

#include "binary/pe_image.h"
#include "os/process_windows.h"
#include "profile/builder.h"
#include "unwind/pe_unwind.h"

enum { PAGE = 4096, PIECE = 4 * PAGE, DEBUG_ENTRY_SIZE = 28, DEBUG_ENTRY_DATA = 20, MOST_DEBUG_ENTRIES = 32 };

struct loaded_image {
    struct pe_unwind_module module; // first, so that the walker's pointer is also this one
    char *path;
    struct pe_image *headers;
    module_id row; // in the profile, or 0

    // The copy is address space, with memory behind only the pieces that were needed.
    uint8_t *copy;
    size_t size;
    bool *has_piece;
    bool has_failed;
    // Where to read more from.
    HANDLE process;
    uint64_t base;
};

static bool fetch_piece(struct loaded_image *image, size_t piece)
{
    size_t start = piece * PIECE, end = MIN(start + PIECE, image->size), found = 0;
    if (image->has_piece[piece])
        return true;
    // An image may have pages that cannot be read, between those that can.
    for (size_t at = start, count; at < end; at += count ? count : PAGE, found += count)
        count = process_read(handle_number(image->process), image->base + at, image->copy + at, end - at);
    return image->has_piece[piece] = found;
}

static struct bytes bytes_at(struct pe_unwind_module *module, uint64_t offset)
{
    struct loaded_image *image = (struct loaded_image *)module;
    if (offset >= image->size)
        return (struct bytes){0};
    size_t size = MIN(PE_UNWIND_REACH, image->size - offset);
    if (!fetch_piece(image, offset / PIECE)) {
        image->has_failed = true;
        return (struct bytes){0};
    }
    if (!fetch_piece(image, (offset + size - 1) / PIECE))
        size = PIECE - offset % PIECE;
    return (struct bytes){image->copy + offset, size};
}

static void destroy_image(struct loaded_image *image)
{
    pe_image_destroy(image->headers);
    VirtualFree(image->copy, 0, MEM_RELEASE);
    free(image->has_piece);
    free(image->path);
    free(image);
}

static struct pe_image *parse(const uint8_t *bytes, size_t size)
{
    struct pe_image *headers = NULL;
    error_free(pe_image_over((struct bytes){bytes, size}, PE_AS_LOADED, &headers));
    return headers;
}

// Takes the headers and the record that names the PDB. What else the parser looks at reads as zeros.
static struct pe_image *read_headers(struct loaded_image *image, struct pe_range debug)
{
    bytes_at(&image->module, 0);
    for (uint32_t i = 0; i < MIN((debug.end - debug.start) / DEBUG_ENTRY_SIZE, MOST_DEBUG_ENTRIES); i++) {
        struct cursor entry =
            cursor_over(bytes_at(&image->module, debug.start + (uint64_t)i * DEBUG_ENTRY_SIZE));
        cursor_seek(&entry, DEBUG_ENTRY_DATA);
        bytes_at(&image->module, cursor_u32(&entry));
    }
    return parse(image->copy, image->size);
}

static struct loaded_image *read_image(HANDLE process, uint64_t base)
{
    uint8_t page[PAGE];
    struct pe_image *first = parse(page, process_read(handle_number(process), base, page, sizeof page));
    if (!first)
        return NULL;
    struct loaded_image *image = NEW(struct loaded_image);
    struct pe_range table = first->directories[PE_EXCEPTIONS];
    *image = (struct loaded_image){
        .module = {{.methods = &pe_unwind_methods}, bytes_at, table.start, table.end - table.start},
        .path = process_image_path(process, base),
        .copy = VirtualAlloc(NULL, first->identity.image_size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE),
        .size = first->identity.image_size,
        .has_piece = NEW_ARRAY(bool, first->identity.image_size / PIECE + 1),
        .process = process,
        .base = base};
    if (image->path && image->copy)
        image->headers = read_headers(image, first->directories[PE_DEBUG]);
    pe_image_destroy(first);
    if (image->headers)
        return image;
    destroy_image(image);
    return NULL;
}

static bool is_same_build(const struct loaded_image *a, const struct loaded_image *b)
{
    return a->size == b->size && a->headers->identity.time_stamp == b->headers->identity.time_stamp &&
           strcmp(a->headers->pdb_id, b->headers->pdb_id) == 0 && strcmp(a->path, b->path) == 0;
}

// Takes `image`.
static struct loaded_image *keep_image(struct loaded_images *images, struct loaded_image *image)
{
    VECTOR_EACH (known, &images->all)
        if (is_same_build(*known, image)) {
            destroy_image(image);
            return *known;
        }
    image->module.unwind.id = ++images->last_id;
    VECTOR_PUSH(&images->all, image);
    return image;
}

static struct unwind_space view_of(const struct image_space *space)
{
    return (struct unwind_space){space->mappings.items, space->mappings.count, NULL};
}

static int by_start(const void *left, const void *right)
{
    const struct unwind_mapping *a = left, *b = right;
    return ORDER(a->start, b->start);
}

// What it overlaps has been unloaded.
static void add_mapping(struct image_space *space, struct unwind_mapping added)
{
    size_t kept = 0;
    VECTOR_EACH (mapping, &space->mappings)
        if (mapping->end <= added.start || mapping->start >= added.end)
            space->mappings.items[kept++] = *mapping;
    space->mappings.count = kept;
    VECTOR_PUSH(&space->mappings, added);
    VECTOR_SORT(&space->mappings, by_start);
}

static enum memory_use learn(struct loaded_images *images, struct image_space *space, uint64_t address)
{
    uint64_t base = 0;
    enum memory_use use = process_memory_use(space->process, address, &base);
    struct loaded_image *image = use == MEMORY_IMAGE ? read_image(space->process, base) : NULL;
    if (!image)
        return use == MEMORY_IMAGE ? MEMORY_GENERATED_CODE : use;
    image = keep_image(images, image);
    add_mapping(space, (struct unwind_mapping){base, base + image->size, base, &image->module.unwind});
    return address - base < image->size ? MEMORY_IMAGE : MEMORY_GENERATED_CODE;
}

static void walk_once(struct loaded_images *images, struct image_space *space, const uint64_t *registers,
                      size_t *reach)
{
    VECTOR_EACH (mapping, &space->mappings) {
        struct loaded_image *image = (struct loaded_image *)mapping->module;
        if (image->has_failed) // the rules that the walker keeps for it may be of bytes that were not there
            image->module.unwind.id = ++images->last_id;
        image->has_failed = false;
        image->process = space->process;
        image->base = mapping->start;
    }
    held_stack_walk(&images->held, &images->walker, view_of(space), handle_number(space->process), registers,
                    reach);
}

// Returns what lies where the walk ended.
static enum memory_use walk_and_learn(struct loaded_images *images, struct image_space *space,
                                      const uint64_t *registers, size_t *reach)
{
    enum { MOST_NEW_IMAGES = 256 };
    for (int count = 0; count < MOST_NEW_IMAGES; count++) {
        walk_once(images, space, registers, reach);
        uint64_t address = images->held.last.pc - images->held.last.made_call;
        if (unwind_space_find(view_of(space), address))
            break;
        enum memory_use use = learn(images, space, address);
        if (use != MEMORY_IMAGE)
            return use;
    }
    return MEMORY_IMAGE;
}

void loaded_images_init(struct loaded_images *images)
{
    stack_walker_init(&images->walker, &unwind_x86_64);
}

enum quality loaded_images_walk(struct loaded_images *images, struct image_space *space,
                                const uint64_t *registers, size_t *reach)
{
    struct held_stack *held = &images->held;
    enum memory_use last = walk_and_learn(images, space, registers, reach);
    if (!held_stack_confirm(held, view_of(space), handle_number(space->process), false)) {
        space->mappings.count = 0;
        last = walk_and_learn(images, space, registers, reach);
        held_stack_confirm(held, view_of(space), handle_number(space->process), true);
    }
    if (last == MEMORY_GENERATED_CODE || !held->frames.count) {
        VECTOR_PUSH(&held->frames, {.module = &images->generated});
        return QUALITY_BROKEN_UNKNOWN_CODE;
    }
    // A return address of zero ends a stack, but is also the likeliest thing to find after a wrong step.
    const struct loaded_image *outermost = (struct loaded_image *)VECTOR_LAST(&held->frames).module;
    if (held->end == UNWIND_WHOLE && !is_system_library_base(outermost->base))
        return QUALITY_BROKEN_BAD_FRAME;
    return held_stack_quality(held);
}

const uint8_t *loaded_images_code_before(struct loaded_images *images, size_t size)
{
    return unwind_code_before(images->held.frames.items->module, images->held.frames.items->offset, size);
}

static frame_id add_frame(struct loaded_images *images, const struct unwind_frame *frame,
                          struct profile *profile)
{
    if (frame->module == &images->generated) {
        struct function function = {profile_add_text(profile, "[generated code]"), 0, CODE_JIT};
        struct site site = {.function = profile_add_function(profile, function)};
        return profile_add_frame(profile, (struct frame){.site = profile_add_site(profile, site)});
    }
    struct loaded_image *image = (struct loaded_image *)frame->module;
    if (!image->row)
        image->row = pe_image_add_module(image->headers, image->path, profile);
    return profile_add_frame(profile, (struct frame){.offset = frame->offset, .module = image->row});
}

stack_id loaded_images_add_stack(struct loaded_images *images, enum quality quality, struct profile *profile)
{
    stack_id stack = profile_add_root(profile, quality);
    for (size_t i = images->held.frames.count; i--;)
        stack = profile_add_stack(profile, stack, add_frame(images, &images->held.frames.items[i], profile));
    return stack;
}
