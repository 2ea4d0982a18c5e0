// "START SIZE NAME", with the numbers in hexadecimal. A line counts once its end has been written.
#include "symbol/jit_file.h"

#include <ctype.h>

#define LONGEST_LINE (64 * KIB)
#define LARGEST_CODE (UINT64_C(1) << 32)

static bool take_number(const char **text, uint64_t *number)
{
    *text += strspn(*text, " \t");
    char *end;
    *number = strtoull(*text, &end, 16);
    bool is_number = isxdigit((uint8_t) * *text) && isblank((uint8_t)*end);
    *text = end;
    return is_number;
}

static bool take_place(const struct jit_file *file, const char **text, struct jit_code *code)
{
    *code = (struct jit_code){
        .time = file->latest, .earliest = file->earliest, .has_earliest = true, .is_raw = true};
    return take_number(text, &code->start) && take_number(text, &code->size) && code->size <= LARGEST_CODE;
}

struct jit_code perf_map_read_rest(struct jit_file *file)
{
    buffer_append(&file->partial, "", 1);
    const char *text = (const char *)file->partial.items;
    struct jit_code code;
    return take_place(file, &text, &code) ? code : (struct jit_code){0};
}

static void read_line(struct jit_file *file, char *line, size_t length)
{
    while (length && isspace((uint8_t)line[length - 1]))
        length--;
    line[length] = '\0';
    const char *text = line + (strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    struct jit_code code;
    if (strlen(line) < length || !take_place(file, &text, &code)) {
        file->bad_lines += length > 0;
        return;
    }
    code.name = text + strspn(text, " \t");
    file->code_count++;
    file->listener.add(file->listener.context, &code);
}

size_t perf_map_read(struct jit_file *file, struct bytes bytes)
{
    char *start = (char *)bytes.data, *line = start, *end; // the reader's own copy
    for (; (end = memchr(line, '\n', bytes.size - (size_t)(line - start))); line = end + 1) {
        if (file->is_in_long_line || (size_t)(end - line) > LONGEST_LINE)
            file->bad_lines++;
        else
            read_line(file, line, (size_t)(end - line));
        file->is_in_long_line = false;
    }
    size_t used = (size_t)(line - start);
    file->is_in_long_line |= bytes.size - used > LONGEST_LINE;
    return file->is_in_long_line ? bytes.size : used;
}
