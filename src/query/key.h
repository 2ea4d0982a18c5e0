// Short names for functions, modules and paths of calls. They are hashes of the names in the profile, so
// they mean the same in every selection and in every run of wick, and fit in a URL or on a command line.
#pragma once

#include "query/call_tree.h"

struct key_text {
    char text[32];
};

struct key_text key_text(uint64_t key);
bool key_parse(const char *text, uint64_t *key);

// A path of calls. The hash is a polynomial in the labels, so the hash of a stack's last frames follows from
// those of two whole paths, and an inverted node can be found in one pass without inverting anything.
struct node_key {
    uint64_t hash;
    uint64_t scale; // the base to the power of `depth`
    uint32_t depth;
    bool inverted; // the frames end a stack, and do not start it
};

static const uint64_t KEY_MODULUS = (UINT64_C(1) << 61) - 1, KEY_BASE = 0x12f4a7c15d6e8feb;

// (a * b + c) modulo KEY_MODULUS, for arguments that are not above it.
static inline uint64_t key_multiply_add(uint64_t a, uint64_t b, uint64_t c)
{
    unsigned __int128 product = (unsigned __int128)a * b + c;
    uint64_t sum = ((uint64_t)product & KEY_MODULUS) + (uint64_t)(product >> 61);
    return sum >= KEY_MODULUS ? sum - KEY_MODULUS : sum;
}

static inline uint64_t key_term(const struct call_label *label)
{
    return (label->key >> 3) ^ label->inlined;
}

static inline struct node_key node_key_root(bool inverted)
{
    return (struct node_key){.scale = 1, .inverted = inverted};
}

// The key of a callee or, if inverted, of a caller.
struct node_key node_key_child(struct node_key parent, const struct call_label *label);
// "" for the root.
struct key_text node_key_text(struct node_key key);
bool node_key_parse(const char *text, struct node_key *key);
