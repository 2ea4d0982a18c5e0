#include "describe.h"

void print_escaped(const char *text, const char *special, const char *const *replacements)
{
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found)
            fputs(replacements[found - special], stdout);
        else
            putchar(*text);
    }
}

void print_command_names(void)
{
    EACH_COMMAND (command)
        printf("%s%s", command == command_table ? "" : " ", command->name);
}

void print_choices(const struct option_spec *option)
{
    AUTO_FREE char *choices = join_choices(option->choices, " ");
    fputs(choices, stdout);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*describe)(void);
    } formats[] = {
        {"man", describe_man}, {"bash", describe_bash}, {"zsh", describe_zsh}, {"fish", describe_fish}};

    for (size_t i = 0; argc == 3 && i < COUNT_OF(formats); i++) {
        if (strcmp(argv[1], formats[i].name) != 0)
            continue;
        if (freopen(argv[2], "w", stdout)) {
            formats[i].describe();
            if (fclose(stdout) == 0)
                return 0;
        }
        perror(argv[2]);
        return 1;
    }
    fputs("usage: describe man|bash|zsh|fish OUTPUT\n", stderr);
    return 2;
}
