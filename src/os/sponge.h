// A process that reads a socket on wick's behalf. A program that writes to the socket then never waits, even
// while wick is stopped. The sponge hangs up on the program once wick is SPONGE_SIZE bytes behind, or is
// gone.
#pragma once

#include "base/error.h"

#define SPONGE_SIZE (64 * MIB)

// Zero is a closed one.
struct sponge {
    int pid;
    int fd; // gives what the socket got, and then its end
};

// The caller closes its own copy of `socket`, once it has nothing more to send.
MUST_USE struct error *sponge_open(int socket, struct sponge *out);
void sponge_close(struct sponge *sponge);
