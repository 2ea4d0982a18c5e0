// Go's names and stacks come from the table in its programs, as those of native code come from theirs. All
// that is left to do here is to say which release that is.
#include "binary/go_program.h"
#include "runtimes/runtime.h"

static bool recognizes(const char *file_name, const struct image *image)
{
    (void)file_name;
    return image_is_go(image);
}

// Since Go 1.18 the release follows the section's header.
static bool begin(struct runtime_process *process, const struct image *image)
{
    enum { FLAGS_AT = 15, HAS_TEXTS = 2, HEADER_SIZE = 32, LONGEST = 32 };
    struct cursor info = cursor_over(image_section(image, ".go.buildinfo").bytes);
    cursor_seek(&info, FLAGS_AT);
    bool has_texts = cursor_u8(&info) & HAS_TEXTS;
    cursor_seek(&info, HEADER_SIZE);
    size_t length = cursor_u8(&info);
    const char *release = (const char *)cursor_take(&info, length);
    if (has_texts && release && length > 2 && length <= LONGEST && memcmp(release, "go", 2) == 0)
        runtime_describe(process, "%.*s", (int)length - 2, release + 2);
    else
        runtime_describe(process, "of a release that the program does not state");
    return true;
}

const struct runtime_kind go_runtime = {.name = "Go", .recognizes = recognizes, .begin = begin};
