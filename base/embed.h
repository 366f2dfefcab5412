/* Builds a file into the program as the terminated string `name`. The Makefile must list the file as a prerequisite
 * of the object. */
#pragma once

#define EMBED_TEXT(name, path)                                                                                         \
    __asm__(".pushsection .rodata\n.global " #name "\n.hidden " #name "\n" #name ":\n.incbin \"" path                  \
            "\"\n.byte 0\n.popsection");                                                                               \
    extern const char name[]
