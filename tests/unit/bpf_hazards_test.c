#include "os/bpf_hazards.h"

#include <linux/version.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include <cmocka.h>

static bool is_refused(uint32_t version, bool is_real_time, const char *mended_in)
{
    struct error *error = bpf_hazard((struct kernel_release){version, is_real_time});
    bool is_as_expected = error && strstr(error->hint, mended_in);
    error_free(error);
    return is_as_expected;
}

static void kernels_that_could_freeze_are_refused(void **state)
{
    (void)state;
    assert_true(is_refused(KERNEL_VERSION(5, 19, 0), false, "6.1.36"));
    assert_true(is_refused(KERNEL_VERSION(6, 1, 35), false, "6.1.36"));
    assert_true(is_refused(KERNEL_VERSION(6, 2, 16), false, "6.3.10"));
    assert_true(is_refused(KERNEL_VERSION(6, 3, 9), false, "6.3.10"));
    assert_true(is_refused(KERNEL_VERSION(6, 8, 12), true, "6.11.6"));
    assert_true(is_refused(KERNEL_VERSION(6, 1, 114), true, "6.1.115"));
}

static void their_neighbours_are_not(void **state)
{
    (void)state;
    const uint32_t versions[] = {KERNEL_VERSION(5, 18, 19), KERNEL_VERSION(6, 1, 36),
                                 KERNEL_VERSION(6, 1, 300), KERNEL_VERSION(6, 3, 10),
                                 KERNEL_VERSION(6, 8, 12)};
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        assert_null(bpf_hazard((struct kernel_release){versions[i], false}));
    assert_null(bpf_hazard((struct kernel_release){KERNEL_VERSION(6, 1, 115), true}));
}

static void the_running_release_is_of_the_series_that_uname_gives(void **state)
{
    (void)state;
    struct utsname system;
    uname(&system);
    uint32_t version = kernel_release_running().version;
    char series[16];
    int length = snprintf(series, sizeof series, "%u.%u", version >> 16, version >> 8 & 0xff);
    assert_memory_equal(series, system.release, length);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_that_could_freeze_are_refused),
        cmocka_unit_test(their_neighbours_are_not),
        cmocka_unit_test(the_running_release_is_of_the_series_that_uname_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
