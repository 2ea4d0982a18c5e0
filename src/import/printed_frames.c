#include "import/printed_frames.h"

#include "base/buffer.h"
#include "base/clone_suffix.h"
#include "import/slices.h"
#include "profile/builder.h"
#include "symbol/demangle.h"

enum { RUST_HASH_DIGITS = 16, MOST_INLINED = 1024 };

uint32_t *text_memo_find(struct text_memo *memo, struct bytes text, uint64_t context)
{
    uint32_t hash = hash_bytes(text.data, text.size) ^ hash_u64(context);
    INDEX_PROBE (slot, &memo->index, hash) {
        struct memo_entry *entry = &memo->entries.items[slot->id - 1];
        if (entry->size == text.size && entry->context == context &&
            memcmp(entry->text, text.data, text.size) == 0)
            return &entry->value;
    }
    VECTOR_PUSH(&memo->entries,
                {arena_text(&memo->texts, (const char *)text.data, text.size), text.size, context, 0});
    index_add(&memo->index, hash, (uint32_t)memo->entries.count);
    return &VECTOR_LAST(&memo->entries).value;
}

void text_memo_free(struct text_memo *memo)
{
    VECTOR_FREE(&memo->entries);
    index_free(&memo->index);
    arena_free(&memo->texts);
}

void skipped_lines_note(struct skipped_lines skipped, struct profile *profile)
{
    if (skipped.count == 1)
        profile_add_note(profile, "Line %zu is no part of a stack, and was skipped.", skipped.first);
    else if (skipped.count)
        profile_add_note(profile,
                         "%zu lines are no part of a stack, and were skipped; the first is line %zu.",
                         skipped.count, skipped.first);
}

string_id printed_text_add(struct profile *profile, struct bytes text)
{
    const char *start = (const char *)text.data;
    return text.size
               ? profile_add_string(profile, start, strnlen(start, MIN(text.size, PROFILE_MAX_NAME_SIZE)))
               : 0;
}

struct bytes printed_symbol_without_offset(struct bytes symbol, bool may_be_decimal)
{
    size_t plus = slice_find_last(symbol, '+');
    struct bytes offset = slice_from(symbol, plus);
    uint64_t number;
    bool is_offset = slice_starts(offset, "+0x")
                         ? slice_number(slice_from(offset, 3), 16, &number)
                         : may_be_decimal && offset.size && slice_number(slice_from(offset, 1), 10, &number);
    return is_offset && plus ? slice_before(symbol, plus) : symbol;
}

// Only a list at the very end is the function's own. One after a blank is a remark, as in "run (native)".
static struct bytes without_parameters(struct bytes name)
{
    struct bytes bare = name;
    size_t clone = slice_find(bare, " [clone .");
    bare = slice_before(bare, clone);
    struct bytes unqualified = bare;
    while (slice_drop(&unqualified, " const") || slice_drop(&unqualified, " volatile") ||
           slice_drop(&unqualified, " &&") || slice_drop(&unqualified, " &")) {
    }
    size_t open = slice_find_last_group(unqualified);
    struct bytes before = slice_before(unqualified, open);
    if (slice_starts(slice_from(unqualified, open), "(.llvm."))
        return slice_trim_end(before);
    bool is_call_operator = slice_ends(before, "::operator") || slice_is(before, "operator");
    bool is_list = open && open < unqualified.size && !is_call_operator && !slice_ends(before, " ") &&
                   !slice_ends(before, ".") && !slice_ends(before, ":");
    return is_list ? before : bare;
}

static struct bytes without_rust_hash(struct bytes name)
{
    uint64_t hash;
    struct bytes path = slice_before(name, name.size - MIN(name.size, RUST_HASH_DIGITS));
    return slice_number(slice_from(name, path.size), 16, &hash) && slice_drop(&path, "::h") ? path : name;
}

// A tool that takes a Rust symbol for C++ leaves its escapes, as in "_$LT$T$GT$::run". This mangles it again.
static void put_as_rust_symbol(struct bytes path, byte_buffer *out)
{
    buffer_text(out, "_ZN");
    while (path.size) {
        size_t size = slice_find(path, "::");
        buffer_format(out, "%zu%.*s", size, (int)size, path.data);
        path = slice_from(path, MIN(size + 2, path.size));
    }
    buffer_text(out, "17h0123456789abcdefE");
}

static string_id add_name(struct profile *profile, struct bytes symbol, bool is_native)
{
    symbol.size = MIN(symbol.size, PROFILE_MAX_NAME_SIZE);
    struct bytes name = without_parameters(symbol), path = without_rust_hash(name);
    bool has_escapes = (slice_has(path, "$LT$") || slice_has(path, "$u7b$")) && !slice_has(path, "<") &&
                       !slice_has(path, " ") && !slice_starts(path, "_Z");
    if (!is_native || slice_has(path, " ") || may_be_go_name((const char *)path.data, path.size))
        return printed_text_add(profile, path);
    bool is_stub = slice_drop(&path, "@plt");
    CLEANUP(buffer_free) byte_buffer text = {0};
    if (has_escapes)
        put_as_rust_symbol(path, &text);
    else // macOS puts one more underscore before each symbol
        buffer_append(&text, path.data + slice_starts(path, "__Z"), path.size - slice_starts(path, "__Z"));
    VECTOR_PUSH(&text, 0);
    CLEANUP(arena_free) struct arena scratch = {0};
    const char *plain = demangle((const char *)text.items, &scratch);
    if (has_escapes && symbol_is_mangled(plain))
        return printed_text_add(profile, path);
    AUTO_FREE char *whole = text_format("%s%s", plain, is_stub ? "@plt" : "");
    return profile_add_text(profile, whole);
}

string_id printed_name_add(struct profile *profile, struct bytes symbol)
{
    return add_name(profile, symbol, true);
}

enum code_kind printed_module_kind(struct bytes name)
{
    if (slice_starts(name, "[kernel") || slice_starts(name, "[guest.kernel") ||
        slice_starts(name, "vmlinu") || slice_ends(name, ".ko") || slice_has(name, ".ko."))
        return CODE_KERNEL;
    if ((slice_starts(name, "perf-") && slice_ends(name, ".map")) || slice_starts(name, "jitted-") ||
        slice_starts(name, "[JIT"))
        return CODE_JIT;
    bool is_library = slice_starts(name, "[") || slice_ends(name, ".so") || slice_has(name, ".so.") ||
                      slice_ends(name, ".dylib") || slice_ends(name, ".dll");
    return is_library ? CODE_LIBRARY : name.size ? CODE_PROGRAM : CODE_UNKNOWN;
}

// Where not even the bounds of functions are known, all of a module is one frame.
static string_id add_stand_in(struct profile *profile, struct bytes module, struct bytes address)
{
    int size = (int)MIN(module.size, 255);
    AUTO_FREE char *name = !size ? text_copy("[unknown]")
                           : address.size
                               ? text_format("%.*s+%.*s", size, module.data, (int)address.size, address.data)
                           : slice_starts(module, "[") ? text_format("%.*s", size, module.data)
                                                       : text_format("[%.*s]", size, module.data);
    return profile_add_text(profile, name);
}

// The size of the first function of "outer->inner".
static size_t outer_size(struct bytes symbol)
{
    int depth = 0;
    for (size_t at = 0; at + 2 < symbol.size; at++) {
        depth += (symbol.data[at] == '(') - (symbol.data[at] == ')');
        struct bytes before = slice_before(symbol, at);
        if (at && !depth && slice_starts(slice_from(symbol, at), "->") && !slice_ends(before, "operator") &&
            !slice_ends(before, " ") && !slice_ends(before, "operator-"))
            return at;
    }
    return symbol.size;
}

frame_id printed_code_add(struct profile *profile, struct printed_code code)
{
    slice_drop(&code.module, " (deleted)");
    if (slice_is(code.module, "[unknown]") || slice_is(code.module, "unknown"))
        code.module.size = 0;
    size_t slash = slice_find_last(code.module, '/');
    struct bytes file = slash < code.module.size ? slice_from(code.module, slash + 1) : code.module;
    if (slice_starts(file, "[kernel.kallsyms]"))
        file = slice_of("[kernel]");
    struct function function = {.kind = code.kind ? code.kind : printed_module_kind(file)};
    if (file.size)
        function.module =
            profile_add_module(profile, (struct module){.name = printed_text_add(profile, file),
                                                        .path = printed_text_add(profile, code.module),
                                                        .kind = function.kind});
    uint64_t address;
    bool is_address =
        slice_starts(code.symbol, "0x") && slice_number(slice_from(code.symbol, 2), 16, &address);
    if (!code.symbol.size || slice_is(code.symbol, "[unknown]") || (is_address && file.size)) {
        function.name = add_stand_in(profile, file, is_address ? code.symbol : (struct bytes){0});
        struct site site = {.function = profile_add_function(profile, function)};
        return profile_add_frame(profile, (struct frame){.site = profile_add_site(profile, site)});
    }
    site_id site = 0;
    for (size_t count = 0; code.symbol.size; count++) {
        bool may_go_on = (code.may_list_inlined || function.kind == CODE_JIT) && count < MOST_INLINED;
        size_t size = may_go_on ? outer_size(code.symbol) : code.symbol.size;
        function.name = add_name(profile, slice_before(code.symbol, size), function.kind != CODE_JIT);
        site = profile_add_site(profile, (struct site){.function = profile_add_function(profile, function),
                                                       .file = printed_text_add(profile, code.file),
                                                       .line = code.line,
                                                       .caller = site,
                                                       .inlined = site || code.is_inlined});
        code.symbol = slice_from(code.symbol, MIN(size + 2, code.symbol.size));
    }
    return profile_add_frame(profile, (struct frame){.site = site});
}
