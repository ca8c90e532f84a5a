#include "tools/cli/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, USUAL_COLUMNS = 80, LINE_SIZE = 320 };

static const char clear_line[] = "\r\033[K";

static int terminal_columns(void)
{
    struct winsize size = {0};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                       : USUAL_COLUMNS;
}

void progress_begin(int step, int total, const char *label)
{
    if (!isatty(STDERR_FILENO))
        return;
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < BAR_WIDTH * step / total ? '#' : '-';
    char line[LINE_SIZE];
    snprintf(line, sizeof line, "[%s] %d/%d %s", bar, step + 1, total, label);
    /* A line that wrapped could not be cleared. */
    fprintf(stderr, "%s%.*s", clear_line, terminal_columns() - 1, line);
}

void progress_clear(void)
{
    if (isatty(STDERR_FILENO))
        fputs(clear_line, stderr);
}

void progress_end(int step, int total, const char *label, double seconds)
{
    progress_clear();
    if (!isatty(STDERR_FILENO))
        fprintf(stderr, "[%d/%d] %s  %.2f s\n", step + 1, total, label, seconds);
}
