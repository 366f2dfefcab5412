#include "tests/unit/support.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/json.h"
#include "base/text.h"

static uint64_t random_state;

__attribute__((constructor)) static void prepare(void)
{
    const char *seed = getenv("SEED");
    random_state = seed ? strtoull(seed, NULL, 10) : 1;
    text_init();
    json_init();
}

uint64_t random_u64(void)
{
    uint64_t mixed = random_state += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return mixed ^ (mixed >> 31);
}

uint64_t random_below(uint64_t bound)
{
    return bound ? random_u64() % bound : 0;
}

char *make_scratch_folder(void)
{
    char *folder = xstrdup(P_tmpdir "/gcdumpd-test-XXXXXX");
    require(mkdtemp(folder));
    return folder;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)status, (void)kind, (void)position;
    return remove(path);
}

void remove_scratch_folder(char *folder)
{
    require(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    free(folder);
}

void write_scratch_file(const char *folder, const char *path, const char *content)
{
    char *whole = xasprintf("%s/%s", folder, path);
    for (char *slash = whole + strlen(folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(whole, 0700);
    }
    FILE *file = fopen(whole, "we");
    require(file);
    fputs(content, file);
    require(fclose(file) == 0);
    free(whole);
}
