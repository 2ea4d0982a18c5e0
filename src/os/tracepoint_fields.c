#include "os/tracepoint_fields.h"

#include "os/shared_library.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <traceevent/event-parse.h>

#define FUNCTIONS(X) X(tep_, alloc) X(tep_, set_loglevel) X(tep_, set_long_size) X(tep_, parse_format)

enum { MOST_ELEMENTS = 8, LONGEST_TEXT = 4096, LONGEST_ARRAY = 128, MINOR_BITS = 20 };

static struct {
    FUNCTIONS(SHARED_FUNCTION)
    struct tep_handle *handle;
} library;

static struct error *load_library(void)
{
    if (library.handle)
        return NULL;
    if (!SHARED_LIBRARY_LOAD(&library, "libtraceevent.so.1", FUNCTIONS))
        return error_hint(error_new(ERROR_UNSUPPORTED, "reading its fields needs libtraceevent 1.3 or later"),
                          "Install it: sudo apt install libtraceevent1");
    library.set_loglevel(TEP_LOG_NONE);
    library.handle = memory_checked(library.alloc());
    library.set_long_size(library.handle, sizeof(long));
    return NULL;
}

static bool is_among(const char *word, const char *patterns)
{
    return fnmatch(patterns, word, FNM_EXTMATCH) == 0;
}

// A format says nothing of the base, and the kernel prints many a count in hexadecimal.
static enum field_kind kind_of_number(const struct tep_format_field *format)
{
    if (format->flags & TEP_FIELD_IS_POINTER || is_among(format->name, "*@(flags|mask)"))
        return FIELD_HEXADECIMAL;
    if (format->flags & TEP_FIELD_IS_SIGNED)
        return FIELD_SIGNED;
    bool is_address = is_among(
        format->name, "@(*addr?(ess|[0-9])|*ptr|ip|*_ip|*handler|brk|newsp|tls|call_site|caller|args)");
    return is_address && format->size >= 8 ? FIELD_HEXADECIMAL : FIELD_UNSIGNED;
}

// A system call's format gives each argument as its whole register, without a sign.
static void narrow_argument(struct tracepoint_field *field)
{
    const char *type = field->format->type;
    bool is_int = is_among(type, "?(const )@(int|?(__)s32|@(pid|clockid|timer|mqd|key|key_serial|rwf)_t)");
    if (is_int ||
        is_among(type, "?(const )@(unsigned|unsigned int|?(__)u32|[ugq]id_t|umode_t|enum +([a-z_]))"))
        field->size = 4;
    if (strcmp(type, "unsigned long") == 0 && is_among(field->format->name, "@(start|arg?([0-9]))"))
        field->kind = FIELD_HEXADECIMAL;
    if (field->kind == FIELD_UNSIGNED && (is_int || is_among(type, "?(const )@(long|?(__)s64|?(l)off_t)")))
        field->kind = FIELD_SIGNED;
}

// The names that the kernel prints for the field's numbers, as for a socket's states.
static const struct tep_print_flag_sym *symbols_of(const struct tep_format_field *format)
{
    if (format->event->flags & TEP_EVENT_FL_FAILED)
        return NULL;
    for (const struct tep_print_arg *argument = format->event->print_fmt.args; argument;
         argument = argument->next)
        if (argument->type == TEP_PRINT_SYMBOL && argument->symbol.field->type == TEP_PRINT_FIELD &&
            strcmp(argument->symbol.field->field.name, format->name) == 0)
            return argument->symbol.symbols;
    return NULL;
}

static void add_field(struct tracepoint_layout *layout, struct tep_format_field *format, bool is_argument)
{
    struct tracepoint_field field = {.kind = FIELD_TEXT,
                                     .form = FORM_ARRAY,
                                     .offset = (uint32_t)format->offset,
                                     .size = (uint32_t)format->size,
                                     .format = format};
    bool is_array = format->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) || format->size > 8;
    if (is_array && !(format->flags & TEP_FIELD_IS_DYNAMIC) && format->elementsize > 1 &&
        format->elementsize <= 8 && format->arraylen && format->arraylen <= MOST_ELEMENTS) {
        for (uint32_t i = 0; i < format->arraylen; i++)
            VECTOR_PUSH(&layout->fields,
                        {text_format("%s[%u]", format->name, i), kind_of_number(format), FORM_NUMBER,
                         field.offset + i * format->elementsize, format->elementsize, format, NULL});
        return;
    }
    if (is_array) {
        // libtraceevent takes any array of bytes for a string.
        if (is_among(format->type, "?(__data_loc |__rel_loc )?(const )char*"))
            field.form = FORM_STRING;
        else if (is_among(format->name, "@([sd]addr*|src|dst|gw[46])"))
            field.form = FORM_ADDRESS;
    } else if (strcmp(format->type, "dev_t") == 0) {
        field.form = FORM_DEVICE;
    } else if ((field.symbols = symbols_of(format))) {
        field.form = FORM_SYMBOL;
    } else {
        field.form = FORM_NUMBER;
        field.kind = kind_of_number(format);
        if (is_argument)
            narrow_argument(&field);
    }
    field.name = text_copy(format->name);
    VECTOR_PUSH(&layout->fields, field);
}

// Newer kernels add what an argument points to, as __NAME_val. A path takes the place of its address. Data,
// such as that of a write, may be secret and is not kept.
static struct tep_format_field *find_path(const struct tep_format_field *argument, const char *text)
{
    AUTO_FREE char *name = text_format("__%s_val", argument->name);
    AUTO_FREE char *use = text_format("__get_str(%s)", name);
    for (struct tep_format_field *other = argument->next; other; other = other->next)
        if (strcmp(other->name, name) == 0 && strstr(text, use))
            return other;
    return NULL;
}

static void add_argument(struct tracepoint_layout *layout, struct tep_format_field *format, const char *text)
{
    if (strncmp(format->name, "__", 2) == 0)
        return;
    struct tep_format_field *path = find_path(format, text);
    if (path)
        VECTOR_PUSH(&layout->fields, {text_copy(format->name), FIELD_TEXT, FORM_STRING,
                                      (uint32_t)path->offset, (uint32_t)path->size, path, NULL});
    else
        add_field(layout, format, true);
}

struct error *tracepoint_layout_parse(const char *system, const char *format, uint32_t *id,
                                      struct tracepoint_layout *out)
{
    TRY(load_library());
    struct tep_event *event = NULL;
    // The fields are good even if the rule for printing them is beyond the library.
    library.parse_format(library.handle, &event, format, strlen(format), system);
    if (!event)
        return error_new(ERROR_UNSUPPORTED, "libtraceevent cannot read its format");
    *id = (uint32_t)event->id;
    for (struct tep_format_field *field = event->format.fields;
         field && out->fields.count + MOST_ELEMENTS <= EVENT_MAX_FIELDS; field = field->next)
        if (strcmp(system, "syscalls") == 0)
            add_argument(out, field, format);
        else
            add_field(out, field, false);
    return NULL;
}

void tracepoint_layout_free(struct tracepoint_layout *layout)
{
    VECTOR_EACH (field, &layout->fields)
        free(field->name);
    VECTOR_FREE(&layout->fields);
}

static struct bytes part_of(struct bytes record, size_t offset, size_t size)
{
    offset = MIN(offset, record.size);
    return (struct bytes){record.data + offset, MIN(size, record.size - offset)};
}

// The host is little-endian.
static uint64_t read_number(const struct tracepoint_field *field, struct bytes record, bool is_signed)
{
    uint64_t number = 0;
    struct bytes bytes = part_of(record, field->offset, MIN(field->size, sizeof number));
    memcpy(&number, bytes.data, bytes.size);
    uint64_t sign = is_signed && bytes.size ? UINT64_C(1) << (8 * bytes.size - 1) : 0;
    return (number ^ sign) - sign;
}

static struct bytes read_array(const struct tracepoint_field *field, struct bytes record)
{
    unsigned long flags = field->format->flags;
    if (!(flags & TEP_FIELD_IS_DYNAMIC)) // without a size, it is the rest of the record
        return part_of(record, field->offset, field->size ? field->size : SIZE_MAX);
    uint64_t place = read_number(field, record, false);
    size_t base = flags & TEP_FIELD_IS_RELATIVE ? field->offset + field->size : 0;
    return part_of(record, base + (place & 0xffff), place >> 16 & 0xffff);
}

static void put_symbol(const struct tracepoint_field *field, struct bytes record, byte_buffer *values)
{
    bool is_signed = field->format->flags & TEP_FIELD_IS_SIGNED;
    uint64_t number = read_number(field, record, is_signed);
    for (const struct tep_print_flag_sym *symbol = field->symbols; symbol; symbol = symbol->next) {
        char *end; // the kernel leaves some constants as their names
        if (symbol->value && symbol->str && strtoull(symbol->value, &end, 0) == number && !*end) {
            field_put_text(values, symbol->str, LONGEST_TEXT);
            return;
        }
    }
    buffer_format(values, is_signed ? "%" PRId64 : "%" PRIu64, number);
    field_put_text(values, "", 0);
}

// An address of IPv4 or IPv6, alone or in a socket's. Gives NULL for other bytes.
static char *address_text(struct bytes bytes)
{
    char text[INET6_ADDRSTRLEN];
    union {
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } socket;
    if (bytes.size == sizeof socket.four.sin_addr || bytes.size == sizeof socket.six.sin6_addr)
        return text_copy(inet_ntop(bytes.size == sizeof socket.four.sin_addr ? AF_INET : AF_INET6, bytes.data,
                                   text, sizeof text));
    if (bytes.size != sizeof socket)
        return NULL;
    memcpy(&socket, bytes.data, sizeof socket);
    if (socket.four.sin_family == AF_INET)
        return text_format("%s:%u", inet_ntop(AF_INET, &socket.four.sin_addr, text, sizeof text),
                           ntohs(socket.four.sin_port));
    if (socket.six.sin6_family == AF_INET6)
        return text_format("[%s]:%u", inet_ntop(AF_INET6, &socket.six.sin6_addr, text, sizeof text),
                           ntohs(socket.six.sin6_port));
    return NULL;
}

static void put_array(const struct tracepoint_field *field, struct bytes record, byte_buffer *values)
{
    struct bytes bytes = read_array(field, record);
    AUTO_FREE char *text = field->form == FORM_ADDRESS ? address_text(bytes) : NULL;
    if (!text)
        text = hexadecimal(part_of(bytes, 0, LONGEST_ARRAY));
    buffer_text(values, text);
    buffer_text(values, bytes.size > LONGEST_ARRAY ? "…" : "");
    field_put_text(values, "", 0);
}

void tracepoint_layout_pack(const struct tracepoint_layout *layout, struct bytes record, byte_buffer *values)
{
    VECTOR_EACH (field, &layout->fields) {
        if (field->form == FORM_NUMBER) {
            field_put_number(values, field->kind, read_number(field, record, field->kind == FIELD_SIGNED));
        } else if (field->form == FORM_STRING) {
            struct bytes text = read_array(field, record);
            field_put_text(values, (const char *)text.data, MIN(text.size, LONGEST_TEXT));
        } else if (field->form == FORM_DEVICE) {
            uint64_t device = read_number(field, record, false);
            buffer_format(values, "%" PRIu64 ":%" PRIu64, device >> MINOR_BITS, device % (1 << MINOR_BITS));
            field_put_text(values, "", 0);
        } else if (field->form == FORM_SYMBOL) {
            put_symbol(field, record, values);
        } else {
            put_array(field, record, values);
        }
    }
}
