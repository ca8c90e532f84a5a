#include "settings.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpu.h"

enum { OPEN_FOLDERS = 16 };

static double number(const char *variable, double fallback)
{
    const char *text = getenv(variable);
    return text && text[0] ? strtod(text, NULL) : fallback;
}

uint64_t settings_seed(void)
{
    return (uint64_t)number("JITGEMM_TEST_SEED", 1);
}

double settings_scale(void)
{
    return number("JITGEMM_TEST_SCALE", 1);
}

int settings_scaled(int count)
{
    int scaled = (int)(count * settings_scale());
    return scaled > 1 ? scaled : 1;
}

unsigned settings_timeout(void)
{
    return (unsigned)number("JITGEMM_TEST_TIMEOUT", 30);
}

void settings_use_mode(const char *mode)
{
    setenv("JITGEMM_TUNE", mode, 1);
}

static char scratch[PATH_MAX / 2];

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static void use_scratch_folder(int index)
{
    if (!scratch[0]) {
        const char *parent = getenv("TMPDIR");
        snprintf(scratch, sizeof scratch, "%s/jitgemm-test-XXXXXX", parent ? parent : "/tmp");
        assert_non_null(mkdtemp(scratch));
        assert_int_equal(atexit(remove_scratch), 0);
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d", scratch, index);
    setenv("JITGEMM_CACHE_DIR", path, 1);
}

void settings_use_shared_cache(const char *mode)
{
    const char *kept = getenv("JITGEMM_TEST_CACHE");
    if (kept && kept[0])
        setenv("JITGEMM_CACHE_DIR", kept, 1);
    else
        use_scratch_folder(0);
    settings_use_mode(mode);
}

void settings_use_empty_cache(const char *mode)
{
    static int count;
    use_scratch_folder(++count);
    settings_use_mode(mode);
}
