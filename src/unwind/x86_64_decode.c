#include "unwind/x86_64_decode.h"

#include "base/cursor.h"

enum { MAX_LENGTH = 15, REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

// What follows each opcode, sixteen to a line:
//   .  nothing      m  ModRM            b  one byte      w  two bytes    z  two or four, by operand size
//   x  invalid      B  ModRM, one byte  Z  ModRM and z   v  z, or eight  d  four bytes
//   p  a prefix     g  ModRM, and for TEST its operand   a  an address   e  three bytes
static const char one_byte_operands[] = "mmmmbzxxmmmmbzxx"
                                        "mmmmbzxxmmmmbzxx"
                                        "mmmmbzpxmmmmbzpx"
                                        "mmmmbzpxmmmmbzpx"
                                        "xxxxxxxxxxxxxxxx"
                                        "................"
                                        "xxxmppppzZbB...."
                                        "bbbbbbbbbbbbbbbb"
                                        "BZxBmmmmmmmmmmmm"
                                        "..........x....."
                                        "aaaa....bz......"
                                        "bbbbbbbbvvvvvvvv"
                                        "BBw.xxBZe.w..bx."
                                        "mmmmxxx.mmmmmmmm"
                                        "bbbbbbbbddxb...."
                                        "p.pp..gg......mm";
static const char two_byte_operands[] = "mmmmx.....x.xm.B"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmxxxxmmmmmmmm"
                                        "......x.xxxxxxxx"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm"
                                        "BBBBmmm.mmxxmmmm"
                                        "dddddddddddddddd"
                                        "mmmmmmmmmmmmmmmm"
                                        "...mBmxx...mBmmm"
                                        "mmmmmmmmmmBmmmmm"
                                        "mmBmBBBm........"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm";

static int64_t read_signed(struct cursor *code, unsigned size)
{
    unsigned unused_bits = 64 - 8 * size;
    return size ? (int64_t)(cursor_uint(code, size) << unused_bits) >> unused_bits : 0;
}

static void read_modrm(struct cursor *code, uint8_t rex, struct x86_instruction *instruction)
{
    uint8_t modrm = cursor_u8(code), mode = modrm >> 6, base = modrm & 7;
    instruction->reg = (uint8_t)((modrm >> 3 & 7) | (rex & REX_R ? 8 : 0));
    instruction->has_memory = mode != 3;
    bool has_sib = instruction->has_memory && base == 4, has_index = false;
    if (has_sib) {
        uint8_t sib = cursor_u8(code);
        base = sib & 7;
        has_index = (sib >> 3 & 7) != 4 || (rex & REX_X);
    }
    bool is_absolute = mode == 0 && base == 5;
    if (is_absolute)
        instruction->base = has_sib ? X86_NO_REGISTER : X86_RIP;
    else
        instruction->base = has_index ? X86_NO_REGISTER : (uint8_t)(base | (rex & REX_B ? 8 : 0));
    instruction->displacement = read_signed(code, mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

static char operands_in_map(unsigned map, uint8_t opcode)
{
    return (char)(map == X86_0F ? two_byte_operands[opcode] : map == X86_0F3A ? 'B' : 'm');
}

// Reads on from the first byte after the prefixes, and gives the letter for what follows the opcode.
static char read_opcode(struct cursor *code, uint8_t first, struct x86_instruction *instruction)
{
    if (first == 0xc4 || first == 0xc5 || first == 0x62) { // VEX and EVEX
        uint8_t payload = cursor_u8(code);
        cursor_take(code, first == 0xc5 ? 0 : first == 0xc4 ? 1 : 2);
        instruction->map = X86_VECTOR;
        instruction->opcode = cursor_u8(code);
        unsigned map = first == 0xc5 ? X86_0F : payload & 7;
        char operands = operands_in_map(map, instruction->opcode);
        return (char)(operands == 'B' || (map == X86_0F && instruction->opcode == 0x77) ? operands : 'm');
    }
    instruction->opcode = first;
    if (first != 0x0f)
        return one_byte_operands[first];
    uint8_t second = cursor_u8(code);
    instruction->map = second == 0x38 ? X86_0F38 : second == 0x3a ? X86_0F3A : X86_0F;
    instruction->opcode = instruction->map == X86_0F ? second : cursor_u8(code);
    return operands_in_map(instruction->map, instruction->opcode);
}

bool x86_decode(struct bytes bytes, struct x86_instruction *instruction)
{
    struct cursor code = {.data = bytes.data, .size = MIN(bytes.size, MAX_LENGTH)};
    *instruction = (struct x86_instruction){.base = X86_NO_REGISTER};
    bool is_narrow = false, has_short_address = false;
    uint8_t byte = cursor_u8(&code), rex = 0;
    for (; one_byte_operands[byte] == 'p' || (byte & 0xf0) == 0x40; byte = cursor_u8(&code)) {
        is_narrow |= byte == 0x66;
        has_short_address |= byte == 0x67;
        rex = (byte & 0xf0) == 0x40 ? byte : 0;
    }
    instruction->is_wide = rex & REX_W;
    char operands = read_opcode(&code, byte, instruction);
    instruction->reg = (uint8_t)((instruction->opcode & 7) | (rex & REX_B ? 8 : 0));
    if (strchr("mBZg", operands))
        read_modrm(&code, rex, instruction);

    unsigned natural = is_narrow && !instruction->is_wide ? 2 : 4, size = 0;
    if (operands == 'b' || operands == 'B')
        size = 1;
    else if (operands == 'w' || operands == 'e')
        size = operands == 'w' ? 2 : 3;
    else if (operands == 'z' || operands == 'Z' || operands == 'v')
        size = operands == 'v' && instruction->is_wide ? 8 : natural;
    else if (operands == 'd' || operands == 'a')
        size = operands == 'd' || has_short_address ? 4 : 8;
    else if (operands == 'g' && (instruction->reg & 7) < 2)
        size = instruction->opcode == 0xf6 ? 1 : natural;
    instruction->immediate = read_signed(&code, size);
    instruction->length = (uint8_t)code.position;
    return !code.failed && operands != 'x';
}
