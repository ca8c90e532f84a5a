#include "tools/inspect/mix.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "jit/numbers.h"
#include "jit/text.h"

enum { OPCODE_SIZE = 160, NAME_SIZE = 24, MOST_REGISTERS = 256, CHART_WIDTH = 512 };

/* The first that matches decides. SASS is in capitals, and PTX is not. */
static const struct kind {
    const char *name;
    bool keeps_modifiers; /* which say a shape or a width */
    const char *patterns;
} kinds[] = {
    {"tensor", true, "@(wgmma.mma_async|mma|wmma.mma|tcgen05.mma|+([A-Z])MMA)?(.*)"},
    {"copy", true,
     "@(cp.async.c[ag]|cp?(.reduce).async.bulk.!(commit*|wait*)|LDGSTS|UTMA@(LDG|STG|PF|REDG)|UBLK*"
     ")?(.*)"},
    {"local", true, "@(@(ld|st)*.local|LDL|STL)?(.*)"},
    {"shared", true,
     "@(@(ld|st|atom|red).*shared*|@(ld|st)matrix|LDS?(M)|STS?(M)|STAS|ATOMS)?(.*)"},
    {"global", true, "@(@(ld|st).!(param*|const*)|atom|red|LD?(G)|ST?(G)|ATOM?(G)|RED?(G))?(.*)"},
    {"sync", false,
     "@(bar|barrier|mbarrier|fence|membar|wgmma|cp|griddepcontrol|BAR|SYNCS|FENCE|MEMBAR|*DEPBAR|"
     "WARPGROUP|WARPSYNC|UCGABAR*|ACQBULK|PREEXIT|UTMACMDFLUSH)?(.*)"},
    {"float", false,
     "@(@(fma|add|sub|mul|div|min|max|neg|abs|ex2|lg2|rcp|sqrt|rsqrt|tanh)*.?(b)f[0-9]*|"
     "[FDH]@(FMA|ADD|MUL|MNMX)*|MUFU?(.*))"},
    {"other", false, "*"},
};

static const struct kind *kind_of(const char *opcode, size_t length)
{
    char name[OPCODE_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)length, opcode);
    const struct kind *kind = kinds;
    while (kind < kinds + COUNT_OF(kinds) - 1 && fnmatch(kind->patterns, name, FNM_EXTMATCH) != 0)
        kind++;
    return kind;
}

const char *mix_kind(const char *opcode, size_t length)
{
    return kind_of(opcode, length)->name;
}

struct row {
    char opcode[OPCODE_SIZE];
    const struct kind *kind;
    int count, most_registers;
    json_t *registers; /* a set of names */
};

struct tally {
    struct row *rows;
    int count;
    bool out_of_memory;
    /* The columns of nvdisasm's chart. */
    struct {
        const char *bank; /* NULL for a column of no interest */
        int number;
    } columns[CHART_WIDTH];
    bool in_heading;
};

/* Counts the statement's instruction. NULL if it has none. */
static struct row *count_statement(struct tally *tally, const char *statement)
{
    size_t length = 0;
    const char *opcode = listing_opcode(statement, &length);
    /* NOPs pad the end of a kernel. */
    if (length == 0 || starts_with(opcode, "NOP"))
        return NULL;
    struct row row = {.kind = kind_of(opcode, length), .count = 1};
    snprintf(row.opcode, sizeof row.opcode, "%.*s", (int)length, opcode);
    if (!row.kind->keeps_modifiers)
        *strchrnul(row.opcode, '.') = '\0';
    for (int i = 0; i < tally->count; i++) {
        if (tally->rows[i].kind == row.kind && strcmp(tally->rows[i].opcode, row.opcode) == 0) {
            tally->rows[i].count++;
            return &tally->rows[i];
        }
    }
    struct row *rows = realloc(tally->rows, (size_t)(tally->count + 1) * sizeof *rows);
    tally->out_of_memory |= !rows;
    if (!rows)
        return NULL;
    row.registers = json_object();
    tally->rows = rows;
    rows[tally->count] = row;
    return &rows[tally->count++];
}

/* Takes the reference to the set of one instruction's registers. */
static void add_registers(struct tally *tally, struct row *row, json_t *used, int general)
{
    row->most_registers = (int)max64(row->most_registers, general);
    tally->out_of_memory |= json_object_update(row->registers, used) != 0;
    json_decref(used);
}

static void drop_comment(const char *line, FILE *out, void *unused)
{
    (void)unused;
    const char *comment = strstr(line, "//");
    fprintf(out, "%.*s\n", comment ? (int)(comment - line) : (int)strlen(line), line);
}

/* A statement of PTX may share a line, or take several. */
static void tally_ptx(struct tally *tally, const char *listing)
{
    char *code = listing_filter(listing, drop_comment, NULL);
    tally->out_of_memory |= !code;
    for (char *rest = code; rest;) {
        const char *statement = strsep(&rest, ";");
        struct row *row = count_statement(tally, statement);
        if (!row)
            continue;
        json_t *used = json_object();
        for (const char *at = statement; (at = strchr(at, '%')); at++) {
            char name[NAME_SIZE];
            snprintf(name, sizeof name, "%.*s", (int)listing_register_length(at), at);
            if (name[0] && at[1] != 'p')
                json_object_set_new(used, name, json_true());
        }
        add_registers(tally, row, used, (int)json_object_size(used));
    }
    free(code);
}

/*  // |      GPR       |  PRED  |  UGPR  |
 *  // |   0000000000111 |       |        |      each register's number reads downwards
 *  // | # 0123456789012 | # 012 | # 0123 | */
static void read_heading(struct tally *tally, const char *chart, int width)
{
    if (strstr(chart, "GPR")) {
        const char *bank = NULL;
        for (int i = 0; i < width; i++) {
            if (chart[i] == '|') {
                const char *title = skip_blanks(chart + i + 1);
                bank = starts_with(title, "GPR") ? "R" : starts_with(title, "UGPR") ? "UR" : NULL;
            }
            tally->columns[i].bank = bank;
            tally->columns[i].number = 0;
        }
        tally->in_heading = true;
        return;
    }
    for (int i = 0; i < width && tally->in_heading; i++)
        if (isdigit((unsigned char)chart[i]))
            tally->columns[i].number = (10 * tally->columns[i].number + chart[i] - '0') % 1000;
    tally->in_heading &= !strchr(chart, '#');
}

static void tally_sass(const char *line, FILE *out, void *user)
{
    (void)out;
    struct tally *tally = user;
    const char *chart = strstr(line, "// |");
    int width = chart ? (int)strnlen(chart, CHART_WIDTH) : 0;
    const char *statement = listing_sass_statement(line);
    if (!statement && chart)
        read_heading(tally, chart, width);
    struct row *row = statement ? count_statement(tally, statement) : NULL;
    if (!row)
        return;
    json_t *used = json_object();
    int general = 0;
    for (int i = 0; i < width; i++) {
        /* Written, read, or both. */
        if (!tally->columns[i].bank || !strchr("^vx", chart[i]))
            continue;
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "%s%d", tally->columns[i].bank, tally->columns[i].number);
        json_object_set_new(used, name, json_true());
        general += name[0] == 'R';
    }
    add_registers(tally, row, used, general);
}

static bool has_register(const struct row *row, const char *bank, int number)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s%d", bank, number);
    return json_object_get(row->registers, name) != NULL;
}

/* Appends "R2-R5 R9", and returns how many they are. */
static int name_bank(const struct row *row, const char *bank, char *names, size_t size)
{
    int count = 0;
    for (int first = 0; first < MOST_REGISTERS; first++) {
        if (!has_register(row, bank, first))
            continue;
        int last = first;
        while (has_register(row, bank, last + 1))
            last++;
        text_append(names, size, "%s%s%d", names[0] ? " " : "", bank, first);
        if (last > first)
            text_append(names, size, "-%s%d", bank, last);
        count += 1 + last - first;
        first = last;
    }
    return count;
}

static json_t *describe(const struct row *row, enum language language)
{
    char names[MOST_REGISTERS * sizeof "R255"] = "";
    int registers = (int)json_object_size(row->registers);
    if (language == LANGUAGE_SASS) {
        registers = name_bank(row, "R", names, sizeof names);
        name_bank(row, "UR", names, sizeof names);
    }
    return json_pack("{ss ss si si si ss?}", "opcode", row->opcode, "kind", row->kind->name,
                     "count", row->count, "registers_each", row->most_registers, "registers",
                     registers, "names", language == LANGUAGE_SASS ? names : NULL);
}

static int by_kind_and_count(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return a->count != b->count ? b->count - a->count : strcmp(a->opcode, b->opcode);
}

json_t *mix_of(const char *listing, enum language language)
{
    struct tally tally = {0};
    if (language == LANGUAGE_PTX) {
        tally_ptx(&tally, listing);
    } else {
        char *nothing = listing_filter(listing, tally_sass, &tally);
        tally.out_of_memory |= !nothing;
        free(nothing);
    }
    if (tally.count > 1)
        qsort(tally.rows, (size_t)tally.count, sizeof *tally.rows, by_kind_and_count);
    json_t *mix = json_array();
    for (int i = 0; i < tally.count; i++) {
        tally.out_of_memory |= json_array_append_new(mix, describe(&tally.rows[i], language)) != 0;
        json_decref(tally.rows[i].registers);
    }
    free(tally.rows);
    if (!tally.out_of_memory)
        return mix;
    json_decref(mix);
    return NULL;
}

int mix_count(const json_t *mix, const char *prefix)
{
    int count = 0;
    for (size_t i = 0; i < json_array_size(mix); i++) {
        const json_t *row = json_array_get(mix, i);
        if (starts_with(json_string_value(json_object_get(row, "opcode")), prefix))
            count += (int)json_integer_value(json_object_get(row, "count"));
    }
    return count;
}
