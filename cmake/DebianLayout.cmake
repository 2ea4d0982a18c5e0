# Script for CPack: moves the staged files to where Debian looks for them.
set(share "${CPACK_TEMPORARY_DIRECTORY}/usr/share")
file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
execute_process(COMMAND gzip -9n "${share}/man/man1/wick.1" COMMAND_ERROR_IS_FATAL ANY)
