// An ELF image with its symbols, DWARF and unwind tables.
#include "binary/frame_tables.h"
#include "fuzz.h"
#include "symbol/symbolizer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct image *image = NULL;
    error_free(image_from_memory(memcpy(NEW_ARRAY(uint8_t, size), data, size), size, "[fuzz]", &image));
    if (!image)
        return 0;
    struct symbolizer *symbolizer = symbolizer_create(image, NULL);
    struct frame_tables tables = {.image = image};
    uint64_t starts[] = {image_entry(image), image_section(image, ".text").address,
                         image_section(image, ".plt").address};
    for (uint64_t i = 0; i < 96; i++) {
        uint64_t address = starts[i % COUNT_OF(starts)] + i * 5;
        struct symbol_answer answer = symbolizer_find(symbolizer, address);
        REQUIRE(answer.count > 0);
        for (size_t place = 0; place + 1 < answer.count; place++)
            REQUIRE(answer.places[place].function);
        struct cfi_range range;
        if (frame_tables_find(&tables, address, &range))
            REQUIRE(range.start <= address && address < range.end);
    }
    for (char *note; (note = symbolizer_take_note(symbolizer));)
        free(note);
    frame_tables_free(&tables);
    symbolizer_destroy(symbolizer);
    image_destroy(image);
    return 0;
}
