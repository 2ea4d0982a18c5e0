#include "base/memory.h"
#include "binary/image.h"

#include <elf.h>
#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

enum { FILE_SIZE = 0x3000 };

// Laid out as lld does it: the code shares a page of the file with the segment before.
static const struct {
    Elf64_Ehdr header;
    Elf64_Phdr segments[2];
} program = {
    {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
     .e_phoff = sizeof(Elf64_Ehdr),
     .e_phnum = 2},
    {{.p_type = PT_LOAD, .p_flags = PF_R, .p_filesz = 0x600},
     {.p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_offset = 0x600, .p_vaddr = 0x1600, .p_filesz = 0x2000}},
};

static struct image *open_program(int *fd)
{
    *fd = memfd_create("program", 0);
    assert_int_equal(write(*fd, &program, sizeof program), sizeof program);
    assert_int_equal(pwrite(*fd, "x", 1, 0x2000), 1);
    assert_int_equal(ftruncate(*fd, FILE_SIZE), 0);
    struct image *image;
    assert_null(image_open(dup(*fd), "program", &image));
    return image;
}

static void places_executable_mappings(void **state)
{
    (void)state;
    int fd;
    struct image *image = open_program(&fd);
    uint64_t address;
    assert_true(image_code_address(image, 0, &address));
    assert_int_equal(address, 0x1000);
    assert_true(image_code_address(image, 0x2000, &address));
    assert_int_equal(address, 0x3000);
    assert_false(image_code_address(image, 0x3000, &address));
    assert_int_equal(image_bytes_at(image, 0x3000).size, 0x600);
    assert_int_equal(image_bytes_at(image, 0x3000).data[0], 'x');
    assert_int_equal(image_bytes_at(image, 0x3600).size, 0);
    assert_false(image_changed(image));
    image_destroy(image);
    close(fd);
}

static void refuses_what_is_not_elf(void **state)
{
    (void)state;
    for (size_t size = 0; size < sizeof program; size++) {
        struct image *image;
        void *block = memcpy(memory_zeroed(size + 1, 1), &program, size);
        struct error *error = image_from_memory(block, size, "short", &image);
        assert_non_null(error);
        error_free(error);
    }
}

// Outside cmocka, which puts its own handler for SIGBUS around each test.
static bool truncated_file_reads_as_zeros(void)
{
    int fd;
    struct image *image = open_program(&fd);
    bool passed = ftruncate(fd, 0) == 0 && image_bytes_at(image, 0x3000).data[0] == 0 && image_changed(image);
    image_destroy(image);
    close(fd);
    return passed;
}

int main(void)
{
    if (!truncated_file_reads_as_zeros())
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(places_executable_mappings),
        cmocka_unit_test(refuses_what_is_not_elf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
