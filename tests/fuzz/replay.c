/* Stands in for libFuzzer, to run a target once on each file that is named. */
#include <fcntl.h>
#include <stdio.h>

#include "base/io.h"
#include "tests/fuzz/target.h"

#define LONGEST_INPUT (1U << 20)

int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        size_t size;
        char *content = read_file_at(AT_FDCWD, argv[i], LONGEST_INPUT, &size);
        if (!content) {
            perror(argv[i]);
            return 1;
        }
        /* A copy of the exact size, so that the sanitizer sees a read past its end. */
        uint8_t *input = xmemdup(content, size);
        free(content);
        LLVMFuzzerTestOneInput(input, size);
        free(input);
    }
    printf("%s: replayed %d inputs\n", argv[0], argc - 1);
    return argc < 2;
}
