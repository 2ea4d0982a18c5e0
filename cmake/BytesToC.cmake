# Script: writes the bytes of INPUT to OUTPUT as a C array named SYMBOL.
file(READ "${INPUT}" bytes HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
file(WRITE "${OUTPUT}"
     "#include <stddef.h>\n"
     "const char ${SYMBOL}[] = {${bytes}0};\n"
     "const size_t ${SYMBOL}_size = sizeof ${SYMBOL} - 1;\n")
