#include "binary/ready_to_run.h"

enum { FOR_LINUX = 0x7b79, SIGNATURE = 0x525452, METADATA_AT = 8, NATIVE_HEADER_AT = 64 };

static struct bytes follow_runtime_header(const struct pe_image *image, size_t field)
{
    struct cursor header = cursor_over(pe_image_directory(image, PE_DOTNET));
    cursor_seek(&header, field);
    return pe_image_bytes_at(image, cursor_u32(&header));
}

struct error *ready_to_run_open(struct bytes file, struct pe_image **out)
{
    struct pe_image *image;
    TRY(pe_image_over(file, PE_AS_FILE, &image));
    image->machine ^= FOR_LINUX;
    if (image->machine != PE_MACHINE_X86_64 && image->machine != PE_MACHINE_ARM64) {
        pe_image_destroy(image);
        return error_new(ERROR_UNSUPPORTED, "not an ELF file");
    }
    *out = image;
    return NULL;
}

struct pe_range ready_to_run_section(const struct pe_image *image, enum ready_to_run_section wanted)
{
    struct cursor header = cursor_over(follow_runtime_header(image, NATIVE_HEADER_AT));
    bool is_known = cursor_u32(&header) == SIGNATURE;
    cursor_take(&header, 8); // its version and flags
    for (uint32_t left = cursor_u32(&header); is_known && left && !header.failed; left--) {
        uint32_t type = cursor_u32(&header), start = cursor_u32(&header), size = cursor_u32(&header);
        if (type == wanted && size <= UINT32_MAX - start)
            return (struct pe_range){start, start + size};
    }
    return (struct pe_range){0};
}

struct bytes ready_to_run_metadata(const struct pe_image *image)
{
    return follow_runtime_header(image, METADATA_AT);
}
