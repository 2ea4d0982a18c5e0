// A ReadyToRun image with its metadata, and the answers of .NET's diagnostic port.
#include "fuzz.h"
#include "runtimes/dotnet_port.h"
#include "symbol/managed_methods.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t session;
    dotnet_read_answer((struct bytes){data, MIN(size, DOTNET_ANSWER_SIZE)}, &session);
    struct pe_image *image = NULL;
    error_free(ready_to_run_open((struct bytes){data, size}, &image));
    if (!image)
        return 0;
    struct managed_methods *methods = managed_methods_create(image);
    for (size_t row = 0; row < MIN(pe_image_function_count(image), 500); row++) {
        uint32_t address = pe_image_function(image, row).range.start + (uint32_t)(row % 3);
        const char *name = managed_methods_name(methods, address);
        REQUIRE(!name || *name);
        managed_methods_bounds(methods, address);
    }
    managed_methods_destroy(methods);
    pe_image_destroy(image);
    return 0;
}
