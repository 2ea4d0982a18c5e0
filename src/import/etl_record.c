#include "import/etl_record.h"

#include "provider/dotnet_methods.h"

enum { MARKER = 0xc0, WPP_MARKER = 0x90, KIND_COUNT = 0x16 };

static const struct kind {
    uint8_t header, size, pointer_size;
} kinds[KIND_COUNT] = {
    [0x01] = {ETL_KERNEL, 32, 4},  [0x02] = {ETL_KERNEL, 32, 8},  [0x03] = {ETL_KERNEL, 24, 4},
    [0x04] = {ETL_KERNEL, 24, 8},  [0x10] = {ETL_KERNEL, 16, 4},  [0x11] = {ETL_KERNEL, 16, 8},
    [0x0a] = {ETL_CLASSIC, 48, 4}, [0x14] = {ETL_CLASSIC, 48, 8}, [0x0b] = {ETL_CLASSIC, 72, 4},
    [0x15] = {ETL_CLASSIC, 72, 8}, [0x12] = {ETL_MODERN, 80, 4},  [0x13] = {ETL_MODERN, 80, 8},
};

static void read_origin(const uint8_t *start, struct etl_record *record)
{
    record->tid = (uint32_t)number_sized(start + 8, 4);
    record->pid = (uint32_t)number_sized(start + 12, 4);
    record->stamp = number_sized(start + 16, 8);
}

static void read_kernel(struct cursor *rest, struct etl_record *record)
{
    const uint8_t *start = rest->data;
    record->version = start[0];
    record->opcode = start[6];
    record->id = (uint16_t)number_sized(start + 6, 2);
    if (rest->position == 16)
        record->stamp = number_sized(start + 8, 8);
    else
        read_origin(start, record);
    // The values of counters, and the index of a precise sample, may come before the payload.
    cursor_take(rest, sizeof(uint64_t) * ((start[1] & 7U) + (start[1] >> 7)));
}

static void read_classic(const uint8_t *start, struct etl_record *record)
{
    read_origin(start, record);
    record->id = record->opcode = start[4];
    record->version = (uint16_t)number_sized(start + 6, 2);
    record->provider = start + 24;
}

// Returns whether another item follows.
static bool take_extra(struct cursor *items, uint16_t *type, struct bytes *data)
{
    cursor_u16(items);
    *type = cursor_u16(items);
    bool has_next = cursor_u16(items) & 1;
    data->size = cursor_u16(items);
    data->data = cursor_take(items, (data->size + 7) & ~(size_t)7);
    return has_next && !items->failed;
}

static void read_modern(struct cursor *rest, struct etl_record *record)
{
    enum { HAS_EXTRAS = 1, IS_TEXT = 4 };
    const uint8_t *start = rest->data;
    read_origin(start, record);
    record->provider = start + 24;
    record->id = (uint16_t)number_sized(start + 40, 2);
    record->version = start[42];
    record->opcode = start[45];
    record->activity = start + 64;
    record->is_text = start[4] & IS_TEXT;
    size_t first = rest->position;
    uint16_t type;
    for (struct bytes data; start[4] & HAS_EXTRAS && take_extra(rest, &type, &data);) {
    }
    record->extras = (struct bytes){start + first, rest->position - first};
}

static void read_wpp(struct cursor *rest, struct etl_record *record)
{
    enum { SEQUENCE = 1, GUID = 2, COMPONENT = 4, STAMPS = 8 | 16, ORIGIN = 32 };
    static const uint8_t no_provider[GUID_SIZE];
    record->id = (uint16_t)number_sized(rest->data + 4, 2);
    uint8_t flags = rest->data[6];
    cursor_take(rest, flags & SEQUENCE ? 4 : 0);
    cursor_take(rest, flags & COMPONENT ? 4 : 0);
    record->provider = (flags & (GUID | COMPONENT)) == GUID ? cursor_take(rest, GUID_SIZE) : no_provider;
    record->stamp = flags & STAMPS ? cursor_u64(rest) : 0;
    if (flags & ORIGIN) {
        record->tid = cursor_u32(rest);
        record->pid = cursor_u32(rest);
    }
}

size_t etl_record_read(struct bytes bytes, struct etl_record *out)
{
    const uint8_t *start = bytes.data;
    if (bytes.size < 8)
        return 0;
    struct kind kind = start[3] == MARKER && start[2] < KIND_COUNT ? kinds[start[2]]
                       : start[3] == WPP_MARKER                    ? (struct kind){ETL_WPP, 8, 8}
                                                                   : (struct kind){0};
    size_t size = number_sized(start + (kind.header == ETL_KERNEL ? 4 : 0), 2);
    if (!kind.size || size < kind.size || size > bytes.size)
        return 0;
    out->extras = (struct bytes){0};
    out->provider = out->activity = NULL;
    out->tid = out->pid = ETL_NO_ID;
    out->version = out->opcode = out->is_text = 0;
    out->header = kind.header;
    out->pointer_size = kind.pointer_size;
    struct cursor rest = {start, size, kind.size, false};
    if (kind.header == ETL_KERNEL)
        read_kernel(&rest, out);
    else if (kind.header == ETL_CLASSIC)
        read_classic(start, out);
    else if (kind.header == ETL_MODERN)
        read_modern(&rest, out);
    else
        read_wpp(&rest, out);
    out->payload = (struct bytes){start + rest.position, size - rest.position};
    return rest.failed ? 0 : size;
}

struct bytes etl_record_extra(const struct etl_record *record, enum etl_extra wanted)
{
    for (struct cursor items = cursor_over(record->extras); cursor_left(&items);) {
        uint16_t type;
        struct bytes data;
        take_extra(&items, &type, &data);
        if (type == wanted && !items.failed)
            return data;
    }
    return (struct bytes){0};
}

// The versions whose layout is known, and the least payload in pointers and further bytes.
struct known {
    uint8_t role, oldest, newest, pointers, bytes;
};

static struct known kernel_role(uint16_t hook)
{
    switch (hook) {
    case ETL_HOOK(0x03, ETL_START)... ETL_HOOK(0x03, ETL_LAST_RUNDOWN):
    case ETL_HOOK(0x03, 39):
        return (struct known){ETL_PROCESS, 2, 5, 1, 20};
    case ETL_HOOK(0x05, ETL_START)... ETL_HOOK(0x05, ETL_LAST_RUNDOWN):
        return (struct known){ETL_THREAD, 2, 3, 7, 8};
    case ETL_HOOK(0x05, 72):
        return (struct known){ETL_THREAD_NAME, 2, 2, 0, 8};
    case ETL_HOOK(0x14, ETL_STOP)... ETL_HOOK(0x14, ETL_LAST_RUNDOWN):
    case ETL_HOOK(0x14, 10):
    case ETL_HOOK(0x03, 10):
        return (struct known){ETL_IMAGE, 2, 3, 3, 32};
    case ETL_HOOK(0x04, 0):
    case ETL_HOOK(0x04, 32):
    case ETL_HOOK(0x04, 35):
    case ETL_HOOK(0x04, 36):
        return (struct known){ETL_FILE_NAME, 2, 3, 1, 0};
    case ETL_HOOK(0x0f, 72)... ETL_HOOK(0x0f, 74):
        return (struct known){ETL_INTERVAL, 2, 3, 0, 12};
    case ETL_HOOK(0x18, 32):
        return (struct known){ETL_STACK, 2, 2, 0, 16};
    case ETL_HOOK(0x18, 37)... ETL_HOOK(0x18, 38):
        return (struct known){ETL_STACK_BY_KEY, 2, 2, 1, 16};
    case ETL_HOOK(0x18, 35)... ETL_HOOK(0x18, 36):
        return (struct known){ETL_KEY_DEFINITION, 2, 2, 1, 0};
    case ETL_HOOK(0x18, 34):
        return (struct known){ETL_BOOKKEEPING, 2, 2, 0, 0};
    case ETL_HOOK(0x0f, 46):
        return (struct known){ETL_TIMER_SAMPLE, 2, 2, 1, 8};
    case ETL_HOOK(0x0f, 47):
        return (struct known){ETL_COUNTER_SAMPLE, 2, 2, 1, 6};
    case ETL_HOOK(0x05, 36):
        return (struct known){ETL_SWITCH, 2, 5, 0, 16};
    case ETL_HOOK(0x05, 37):
        return (struct known){ETL_SWITCH_BATCH, 2, 2, 0, 88};
    case ETL_HOOK(0x05, 50):
        return (struct known){ETL_READY, 2, 2, 0, 7};
    default:
        return (struct known){hook >> 8 ? ETL_EVENT : ETL_BOOKKEEPING, 0, UINT8_MAX, 0, 0};
    }
}

// Merging a trace adds these.
static enum etl_role classic_role(const struct etl_record *record)
{
    static const uint8_t images[] = GUID_BYTES(0xb3e675d7, 0x2554, 0x4f18, 0x830b2762732560deULL),
                         system[] = GUID_BYTES(0x9b79ee91, 0xb5fd, 0x41c0, 0xa2434248e266e9d0ULL),
                         schemas[] = GUID_BYTES(0xbbccf6c1, 0x6cd1, 0x48c4, 0x80ff839482e37671ULL);
    static const uint8_t assessment[] = GUID_BYTES(0xed54dff8, 0xc409, 0x4cf6, 0xbf8305e1e61a09c4ULL);
    uint8_t opcode = record->opcode;
    if (guid_equals(record->provider, images))
        return opcode == 0 || opcode == 36 ? ETL_IMAGE_ID : ETL_BOOKKEEPING;
    if (guid_equals(record->provider, system))
        return opcode == 33 || opcode == 35 ? ETL_VOLUME : ETL_BOOKKEEPING;
    if (guid_equals(record->provider, schemas))
        return opcode == 32 ? ETL_EVENT_INFO : ETL_BOOKKEEPING;
    return guid_equals(record->provider, assessment) ? ETL_BOOKKEEPING : ETL_EVENT;
}

static enum etl_role modern_role(const struct etl_record *record)
{
    enum { MANIFEST_ID = 65534, MANIFEST_HEADER_SIZE = 8, XML = 1, MANIFEST_MAGIC = 0x5b };
    struct bytes payload = record->payload;
    if (record->id == MANIFEST_ID && payload.size >= MANIFEST_HEADER_SIZE && payload.data[0] == XML &&
        payload.data[3] == MANIFEST_MAGIC)
        return ETL_MANIFEST;
    return dotnet_tells_of_code(dotnet_provider_of(record->provider), record->id) ? ETL_MANAGED_CODE
                                                                                  : ETL_EVENT;
}

enum etl_role etl_record_role(const struct etl_record *record)
{
    if (record->header != ETL_KERNEL)
        return record->header == ETL_CLASSIC  ? classic_role(record)
               : record->header == ETL_MODERN ? modern_role(record)
                                              : ETL_EVENT;
    struct known known = kernel_role(record->id);
    bool fits = record->version >= known.oldest && record->version <= known.newest &&
                record->payload.size >= (size_t)known.pointers * record->pointer_size + known.bytes;
    return fits ? known.role : ETL_EVENT;
}
