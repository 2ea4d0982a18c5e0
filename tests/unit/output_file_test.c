// Publishing a file that is still being written. tests/cli/test_flame.py has the other ways to write one.
#include "cli/output_file.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static void assert_holds(const char *path, const char *expected)
{
    char content[32] = {0};
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    assert_int_equal(fread(content, 1, sizeof content - 1, file), strlen(expected));
    fclose(file);
    assert_string_equal(content, expected);
}

static struct output_file *start(const char *text)
{
    struct output_file *file = NULL;
    assert_null(output_file_create("run", &file));
    assert_null(output_file_write(file, text, strlen(text)));
    return file;
}

static void publishing_keeps_the_previous_file_and_goes_on(void **state)
{
    (void)state;
    char folder[] = "/tmp/wick-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);

    AUTO_OUTPUT_FILE struct output_file *first = start("first");
    assert_null(output_file_publish(first));
    assert_null(output_file_finish(first));
    output_file_destroy(start("dropped"));
    assert_holds("run", "first");
    assert_int_not_equal(access("run.old", F_OK), 0);

    struct output_file *second = start("second");
    assert_null(output_file_publish(second));
    assert_null(output_file_publish(second));
    assert_null(output_file_write(second, "+", 1));
    output_file_destroy(second);
    assert_holds("run", "second+");
    assert_holds("run.old", "first");

    unlink("run");
    unlink("run.old");
    assert_int_equal(rmdir(folder), 0); // so no draft is left
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(publishing_keeps_the_previous_file_and_goes_on)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
