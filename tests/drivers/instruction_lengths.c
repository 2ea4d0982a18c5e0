// Reads x86-64 instructions, one a line in hexadecimal, and prints the length that wick finds for each, or 0.
#include "unwind/x86_64_decode.h"

#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        uint8_t code[32] = {0};
        char *rest = line;
        for (size_t i = 0; i < sizeof code; i++)
            code[i] = (uint8_t)strtoul(rest, &rest, 16);
        struct x86_instruction instruction;
        printf("%d\n", x86_decode((struct bytes){code, sizeof code}, &instruction) ? instruction.length : 0);
    }
    return 0;
}
