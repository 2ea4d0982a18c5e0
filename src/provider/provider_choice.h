// What --provider asks for, of ETW or of EventPipe.
#pragma once

#include "base/error.h"

// Its texts are parts of the option's value.
struct provider_choice {
    struct bytes name; // without the braces of a GUID
    uint64_t keywords; // 0 for all
    uint8_t level;
    const char *settings; // "KEY=VALUE;...", or ""
};

// NAME[:KEYWORDS[:LEVEL[:SETTINGS]]], in ASCII. Returns false if the text has another form.
bool provider_choice_read(const char *text, struct provider_choice *out);
// Takes a number, in decimal or after 0x, and the colon that may follow.
bool provider_take_number(const char **text, uint64_t *number);

#define PROVIDER_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
