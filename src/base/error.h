// Errors as values. NULL means success; whoever receives an error returns it, wraps it or frees it.
// An error gathers context on its way up and is printed once, by the command line.
#pragma once

#include "base/compiler.h"

enum error_kind {
    ERROR_OS,          // a system call failed; see `os_code`
    ERROR_CORRUPT,     // the input is damaged or is not what it claims to be
    ERROR_UNSUPPORTED, // the input or the machine is fine, but wick cannot handle it
    ERROR_LIMIT,       // the input is past a stated limit
    ERROR_NOT_FOUND,   // nothing matches what was asked for
    ERROR_USAGE,       // the request itself is wrong
};

struct error {
    enum error_kind kind;
    int os_code;   // errno, for ERROR_OS
    char *message; // "opening run.wick: chunk 7: cut short"
    char *hint;    // what the user can do about it, or NULL
};

MUST_USE __attribute__((returns_nonnull))
PRINTF(2, 3) struct error *error_new(enum error_kind kind, const char *format, ...);
// The message ends with the description of `os_code`.
MUST_USE __attribute__((returns_nonnull))
PRINTF(2, 3) struct error *error_os(int os_code, const char *format, ...);
// Puts context in front of the message. NULL passes through.
MUST_USE PRINTF(2, 3) struct error *error_wrap(struct error *error, const char *format, ...);
// Sets the way out. NULL passes through.
MUST_USE PRINTF(2, 3) struct error *error_hint(struct error *error, const char *format, ...);
MUST_USE struct error *error_copy(const struct error *error);
void error_free(struct error *error); // accepts NULL

// Returns the error of `call` from the enclosing function, if there is one.
#define TRY(call)                          \
    do {                                   \
        struct error *try_error_ = (call); \
        if (try_error_)                    \
            return try_error_;             \
    } while (0)
