#include "base/order.h"
#include "unwind/cfi_entry.h"

// DW_EH_PE: the low half says how a pointer is stored, the high half what it is relative to.
enum {
    POINTER_NATIVE = 0x00,
    POINTER_ULEB = 0x01,
    POINTER_U16 = 0x02,
    POINTER_U32 = 0x03,
    POINTER_U64 = 0x04,
    POINTER_SLEB = 0x09,
    POINTER_S16 = 0x0a,
    POINTER_S32 = 0x0b,
    POINTER_S64 = 0x0c,
    POINTER_FORM = 0x0f,
    POINTER_FROM_ITSELF = 0x10,
    POINTER_FROM_HEADER = 0x30,
    POINTER_BASE = 0x70,
};

enum { TABLE_ROW_SIZE = 8 };

static uint64_t read_number(struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & POINTER_FORM) {
    case POINTER_NATIVE:
    case POINTER_U64:
    case POINTER_S64:
        return cursor_u64(cursor);
    case POINTER_ULEB:
        return cursor_uleb(cursor);
    case POINTER_SLEB:
        return (uint64_t)cursor_sleb(cursor);
    case POINTER_U16:
        return cursor_u16(cursor);
    case POINTER_S16:
        return (uint64_t)(int16_t)cursor_u16(cursor);
    case POINTER_U32:
        return cursor_u32(cursor);
    case POINTER_S32:
        return (uint64_t)(int32_t)cursor_u32(cursor);
    default:
        cursor->failed = true;
        return 0;
    }
}

uint64_t cfi_read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t base)
{
    uint64_t own_address = base + cursor->position, number = read_number(cursor, encoding);
    if ((encoding & POINTER_BASE) == POINTER_FROM_ITSELF)
        return own_address + number;
    if (encoding & POINTER_BASE)
        cursor->failed = true;
    return number;
}

struct record {
    struct cursor body; // ends with the record
    bool is_common;
    uint64_t common_offset;
};

static bool read_record(const struct cfi_section *section, uint64_t offset, struct record *record)
{
    struct cursor cursor = cursor_over(section->bytes);
    cursor_seek(&cursor, offset);
    uint64_t length = cursor_u32(&cursor);
    bool is_wide = length == UINT32_MAX;
    if (is_wide)
        length = cursor_u64(&cursor);
    if (!length || length > cursor_left(&cursor))
        return false;
    cursor.size = cursor.position + length;

    uint64_t id_position = cursor.position, id = cursor_uint(&cursor, is_wide ? 8 : 4);
    if (section->is_debug_frame)
        *record = (struct record){cursor, id == (is_wide ? UINT64_MAX : UINT32_MAX), id};
    else
        *record = (struct record){cursor, id == 0, id_position - id};
    return !cursor.failed;
}

static bool read_augmentation(struct cursor *body, const char *letters, struct cfi_entry *entry)
{
    entry->has_augmentation_data = letters[0] == 'z';
    if (!entry->has_augmentation_data)
        return !letters[0];
    uint64_t size = cursor_uleb(body);
    struct cursor data = *body;
    cursor_take(body, size);
    while (*++letters) {
        if (*letters == 'R')
            entry->pointer_encoding = cursor_u8(&data);
        else if (*letters == 'L')
            cursor_u8(&data);
        else if (*letters == 'P')
            read_number(&data, cursor_u8(&data));
        else if (*letters == 'S')
            entry->is_signal_frame = true;
        else if (*letters != 'B' && *letters != 'G') // Arm64's second key and tagged frames, with no data
            break;                                   // the size lets us skip what we do not know
    }
    return !data.failed;
}

static bool read_common(const struct cfi_section *section, uint64_t offset, struct cfi_entry *entry)
{
    struct record record;
    if (!read_record(section, offset, &record) || !record.is_common)
        return false;
    struct cursor *body = &record.body;
    uint8_t version = cursor_u8(body);
    const char *augmentation = cursor_text(body);
    if (version >= 4) {
        uint8_t address_size = cursor_u8(body), segment_size = cursor_u8(body);
        if (address_size != 8 || segment_size)
            return false;
    }
    entry->code_alignment = cursor_uleb(body);
    entry->data_alignment = cursor_sleb(body);
    entry->return_column = version == 1 ? cursor_u8(body) : cursor_uleb(body);
    bool understood = read_augmentation(body, augmentation, entry);
    entry->common_instructions = *body;
    return understood && !body->failed;
}

bool cfi_read_entry(const struct cfi_section *section, uint64_t offset, struct cfi_entry *entry)
{
    struct record record;
    *entry = (struct cfi_entry){.range.offset = offset};
    if (!read_record(section, offset, &record) || record.is_common ||
        !read_common(section, record.common_offset, entry))
        return false;
    struct cursor *body = &record.body;
    entry->range.start = cfi_read_pointer(body, entry->pointer_encoding, section->address);
    entry->range.end = entry->range.start + read_number(body, entry->pointer_encoding);
    if (entry->has_augmentation_data)
        cursor_take(body, cursor_uleb(body));
    entry->instructions = *body;
    return !body->failed && entry->range.end >= entry->range.start;
}

bool cfi_read_header(struct bytes header, uint64_t address, struct cfi_section *section)
{
    struct cursor cursor = cursor_over(header);
    uint8_t version = cursor_u8(&cursor), address_encoding = cursor_u8(&cursor);
    uint8_t count_encoding = cursor_u8(&cursor), table_encoding = cursor_u8(&cursor);
    section->address = cfi_read_pointer(&cursor, address_encoding, address);
    if (cursor.failed || version != 1)
        return false;

    // Linkers write this one encoding, or no table at all.
    uint64_t count = read_number(&cursor, count_encoding);
    if (table_encoding == (POINTER_FROM_HEADER | POINTER_S32) &&
        count <= cursor_left(&cursor) / TABLE_ROW_SIZE) {
        section->table = (struct bytes){header.data + cursor.position, count * TABLE_ROW_SIZE};
        section->table_base = address;
    }
    return true;
}

bool cfi_next_range(const struct cfi_section *section, uint64_t *position, struct cfi_range *range)
{
    struct record record;
    while (read_record(section, *position, &record)) {
        struct cfi_entry entry;
        bool found = !record.is_common && cfi_read_entry(section, *position, &entry);
        *position = record.body.size;
        // Linkers leave the descriptions of discarded functions at address 0.
        if (found && entry.range.start && entry.range.end > entry.range.start) {
            *range = entry.range;
            return true;
        }
    }
    return false;
}

static uint64_t table_address(const struct cfi_section *section, size_t row, size_t column)
{
    int32_t distance;
    memcpy(&distance, section->table.data + row * TABLE_ROW_SIZE + column * sizeof distance, sizeof distance);
    return section->table_base + (uint64_t)distance;
}

static uint64_t start_of(const struct cfi_section *section, size_t row)
{
    return section->table.size ? table_address(section, row, 0) : section->ranges[row].start;
}

static struct cfi_range range_of(const struct cfi_section *section, size_t row)
{
    if (!section->table.size)
        return section->ranges[row];
    struct cfi_entry entry;
    uint64_t start = start_of(section, row);
    if (cfi_read_entry(section, table_address(section, row, 1) - section->address, &entry) &&
        entry.range.start == start)
        return entry.range;
    return (struct cfi_range){start, start, 0};
}

bool cfi_find_range(const struct cfi_section *section, uint64_t address, struct cfi_range *range)
{
    size_t count = section->table.size ? section->table.size / TABLE_ROW_SIZE : section->range_count;
    size_t low = COUNT_BEFORE(i, count, start_of(section, i) <= address);
    *range = low ? range_of(section, low - 1) : (struct cfi_range){0};
    // An empty function shares its start with the next one, and may be sorted after it.
    if (low > 1 && range->start == range->end && start_of(section, low - 2) == range->start)
        *range = range_of(section, low - 2);
    if (address < range->end)
        return true;
    *range = (struct cfi_range){range->end, low < count ? start_of(section, low) : UINT64_MAX, 0};
    return false;
}
