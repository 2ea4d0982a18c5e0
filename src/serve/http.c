#include "serve/http_system.h"

#include <ctype.h>

const char *const http_fixed_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
    {0},
};

const char *http_parameter(const struct http_request *request, const char *name)
{
    VECTOR_EACH (parameter, &request->parameters)
        if (strcmp(parameter->name, name) == 0)
            return parameter->value;
    return NULL;
}

bool http_is_abandoned(const struct http_request *request)
{
    return socket_peer_has_closed(request->socket);
}

void http_unescape(char *text)
{
    const char *from = text;
    for (; *from; text++) {
        bool is_escape = *from == '%' && isxdigit((uint8_t)from[1]) && isxdigit((uint8_t)from[2]);
        *text = is_escape ? (char)strtol((char[]){from[1], from[2], 0}, NULL, 16) : *from;
        from += is_escape ? 3 : 1;
    }
    *text = '\0';
}

void http_add_form(struct http_request *request, char *form)
{
    for (char *plus = form; (plus = strchr(plus, '+'));)
        *plus = ' ';
    while (form && *form) {
        char *value = strsep(&form, "&"), *name = strsep(&value, "=");
        http_unescape(name);
        if (value)
            http_unescape(value);
        VECTOR_PUSH(&request->parameters, {name, value ? value : ""});
    }
}

void http_request_free(struct http_request *request)
{
    VECTOR_FREE(&request->parameters);
}
