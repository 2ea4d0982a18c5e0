#include "symbol/go_places.h"

#include "binary/go_program.h"

static struct symbol_place place_at(const struct go_table *table, const struct go_function *function,
                                    const char *name, uint64_t address)
{
    const char *file = go_table_file(table, function, address);
    int32_t line = go_table_value(table, function, function->lines, address);
    return (struct symbol_place){name, *file ? file : NULL, *file && line > 0 ? (uint32_t)line : 0};
}

bool go_places_find(const struct image *image, const struct go_table *table, uint64_t address,
                    place_list *places)
{
    enum { MOST_INLINED = 1024 };
    struct go_function function;
    if (!go_table_find(table, address, &function) || !*function.name)
        return false;
    size_t first = places->count;
    for (int32_t number; (number = go_table_value(table, &function, function.inlined_calls, address)) >= 0;) {
        struct go_inlined_call call;
        if (places->count - first == MOST_INLINED ||
            !go_program_inlined_call(image, table, &function, (uint32_t)number, &call)) {
            places->count = first; // the line is some other function's
            VECTOR_PUSH(places, {.function = function.name});
            return true;
        }
        VECTOR_PUSH(places, place_at(table, &function, call.name, address));
        address = call.place;
    }
    VECTOR_PUSH(places, place_at(table, &function, function.name, address));
    return true;
}
