#include "os/call_carriers.h"

#include <sys/syscall.h>

enum { FEWEST_CARRIED = 16 };

static const struct {
    const char *name;
    uint32_t number;
} calls[] = {
#define SYSTEM_CALL(name) {#name, SYS_##name},
#include <system_call_names.h>
#undef SYSTEM_CALL
};

// A carrier has no paths, and with a period it would keep in step with a loop of calls. Gives -1 for these,
// and for a call that is newer than the build or has another name inside the kernel.
static int number_to_carry(const struct tracepoint *tracepoint, const char *prefix)
{
    if (tracepoint->period > 1 || strncmp(tracepoint->name, prefix, strlen(prefix)) != 0)
        return -1;
    VECTOR_EACH (field, &tracepoint->layout.fields)
        if (field->form != FORM_NUMBER)
            return -1;
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (strcmp(calls[i].name, tracepoint->name + strlen(prefix)) == 0)
            return (int)calls[i].number;
    return -1;
}

// The kernel then copies no stack for the other calls.
static char *filter_for(const u32_vector *carried)
{
    byte_buffer text = {0};
    for (size_t first = 0, end; first < carried->count; first = end + 1) {
        for (end = first; end < carried->count && carried->items[end];)
            end++;
        if (end > first)
            buffer_format(&text, "%s(id>=%zu&&id<%zu)", text.count ? "||" : "", first, end);
    }
    VECTOR_PUSH(&text, 0);
    return (char *)text.items;
}

// The values lie further on in a carrier's record if the kernel's common fields are longer than usual, as
// they are with the real-time patches and in RHEL 9.
static void load_onto_carrier(struct tracepoint *tracepoint, uint32_t values_offset)
{
    tracepoint->is_carried = true;
    uint32_t own_offset = tracepoint->layout.fields.count ? tracepoint->layout.fields.items->offset : 0;
    VECTOR_EACH (field, &tracepoint->layout.fields)
        field->offset = field->offset - own_offset + values_offset;
}

void call_carriers_add(struct tracepoints *tracepoints, const char *prefix, uint32_t id,
                       const struct tracepoint_layout *layout)
{
    if (layout->fields.count < 2)
        return;
    const struct tracepoint_field *call = &layout->fields.items[0], *values = &layout->fields.items[1];
    struct tracepoint carrier = {.id = id, .period = 1, .is_system_call = true, .call_offset = call->offset};
    size_t count = 0;
    bool is_chosen_itself = false;
    for (uint32_t place = 0; place < tracepoints->list.count; place++) {
        int number = number_to_carry(&tracepoints->list.items[place], prefix);
        is_chosen_itself |= tracepoints->list.items[place].id == carrier.id;
        if (number < 0)
            continue;
        VECTOR_COVER(&carrier.carried, (size_t)number + 1);
        carrier.carried.items[number] = place + 1;
        carrier.choice = tracepoints->list.items[place].choice;
        count++;
    }
    if (count < FEWEST_CARRIED || is_chosen_itself) {
        VECTOR_FREE(&carrier.carried);
        return;
    }
    VECTOR_EACH (place, &carrier.carried)
        if (*place)
            load_onto_carrier(&tracepoints->list.items[*place - 1], values->offset);
    carrier.name = text_format("%s*", prefix); // for those that are lost
    carrier.filter = filter_for(&carrier.carried);
    VECTOR_PUSH(&tracepoints->list, carrier);
}
