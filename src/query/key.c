#include "query/key.h"

#include <inttypes.h>
#include <stdio.h>

enum { KEY_DIGITS = 16 };

struct key_text key_text(uint64_t key)
{
    struct key_text out = {0};
    for (size_t i = KEY_DIGITS; i--; key >>= 4)
        out.text[i] = "0123456789abcdef"[key & 15];
    return out;
}

bool key_parse(const char *text, uint64_t *key)
{
    if (strspn(text, "0123456789abcdef") != KEY_DIGITS || text[KEY_DIGITS])
        return false;
    *key = strtoull(text, NULL, 16);
    return true;
}

struct node_key node_key_child(struct node_key parent, const struct call_label *label)
{
    return (struct node_key){
        .hash = parent.inverted ? key_multiply_add(key_term(label), parent.scale, parent.hash)
                                : key_multiply_add(parent.hash, KEY_BASE, key_term(label)),
        .scale = key_multiply_add(parent.scale, KEY_BASE, 0),
        .depth = parent.depth + 1,
        .inverted = parent.inverted,
    };
}

struct key_text node_key_text(struct node_key key)
{
    struct key_text out = {0};
    if (key.depth)
        snprintf(out.text, sizeof out.text, "%s%" PRIu32 "-%.16s", key.inverted ? "i" : "", key.depth,
                 key_text(key.hash).text);
    return out;
}

bool node_key_parse(const char *text, struct node_key *key)
{
    *key = node_key_root(*text == 'i');
    text += key->inverted;
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > 9 || text[digits] != '-' || !key_parse(text + digits + 1, &key->hash))
        return false;
    key->depth = (uint32_t)strtoul(text, NULL, 10);
    uint64_t square = KEY_BASE;
    for (uint32_t left = key->depth; left; left >>= 1, square = key_multiply_add(square, square, 0))
        if (left & 1)
            key->scale = key_multiply_add(key->scale, square, 0);
    return key->depth > 0;
}
