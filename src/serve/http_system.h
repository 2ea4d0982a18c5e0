// What http.c shares with the server of each system.
#pragma once

#include "serve/http.h"

enum {
    MAX_CONNECTIONS = 1000,
    MAX_HEAD_SIZE = 128 << 10,
    // Seconds of silence that end a connection, before and after one of its requests was admitted.
    STRANGER_PATIENCE = 10,
    ADMITTED_PATIENCE = 120,
};

// Names and values for every response, up to a row of NULL.
extern const char *const http_fixed_headers[][2];

// Adds the parameters of "NAME=VALUE&...", which then point into `form`.
void http_add_form(struct http_request *request, char *form);
void http_request_free(struct http_request *request);

// Decodes each %XX in place.
void http_unescape(char *text);
