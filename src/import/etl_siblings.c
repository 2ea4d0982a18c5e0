#include "import/etl_siblings.h"

#include "binary/pe_image.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

#define EXTENSION ".etl"

// The length of NAME, or 0 if it is not named like a part.
static size_t stem_length(const char *name)
{
    static const char *const parts[] = {".kernel", ".user", ".clr"};
    size_t length = strlen(name);
    if (length <= strlen(EXTENSION) || strcasecmp(name + length - strlen(EXTENSION), EXTENSION) != 0)
        return 0;
    length -= strlen(EXTENSION);
    for (size_t at = length; --at;)
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            if (strncasecmp(name + at, parts[i], strlen(parts[i])) == 0)
                return at;
    return length;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

text_vector etl_siblings(const char *path)
{
    text_vector paths = {0};
    const char *name = windows_file_name(path);
    size_t stem = stem_length(name);
    AUTO_FREE char *folder = text_format("%.*s", (int)(name - path), path);
    DIR *listing = stem ? opendir(*folder ? folder : ".") : NULL;
    if (!listing)
        return paths;
    // On Windows the user may have spelled the name in another case.
    for (struct dirent *entry; (entry = readdir(listing));)
        if (stem_length(entry->d_name) == stem && strncasecmp(entry->d_name, name, stem) == 0 &&
            strcasecmp(entry->d_name, name) != 0)
            VECTOR_PUSH(&paths, text_format("%s%s", folder, entry->d_name));
    closedir(listing);
    VECTOR_SORT(&paths, by_text);
    return paths;
}

struct error *etl_sibling_read(const char *path, byte_buffer *content)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_new(ERROR_UNSUPPORTED, "it is not a regular file");
    FILE *file = fopen(path, "rb");
    if (!file)
        return error_os(errno, "it cannot be opened");
    for (size_t got = 1; got; content->count += got) {
        VECTOR_RESERVE(content, content->count + MIB);
        got = fread(content->items + content->count, 1, MIB, file);
    }
    struct error *error = ferror(file) ? error_os(errno, "reading it failed") : NULL;
    fclose(file);
    return error;
}
