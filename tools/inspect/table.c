/* The verdict comes last, so that a long list of candidates does not scroll it away. */
#include "tools/inspect/table.h"

#include <stdio.h>
#include <string.h>

#include "jit/numbers.h"
#include "tools/inspect/anatomy.h"
#include "tools/inspect/wording.h"

enum { MOST_COLUMNS = 16, NAMES_WIDTH = 48 };

static void print_candidates(const json_t *candidates)
{
    int widths[MOST_COLUMNS] = {0};
    size_t index = 0;
    const json_t *candidate = NULL;
    printf("\nCandidates, with times in us and sizes in bytes\n     #");
    for (int i = 0; candidate_columns[i].title; i++) {
        const struct column *column = &candidate_columns[i];
        if (!wording_has_column(candidates, column))
            continue;
        widths[i] = (int)strlen(column->title);
        json_array_foreach (candidates, index, candidate)
            widths[i] =
                (int)max64(widths[i], (int64_t)strlen(wording_cell(candidate, column).text));
        printf("  %*s", widths[i], column->title);
    }
    printf("  variant\n");
    json_array_foreach (candidates, index, candidate) {
        printf("%c%5zu", flag_in(candidate, "chosen") ? '*' : ' ', index + 1);
        for (int i = 0; candidate_columns[i].title; i++)
            if (widths[i] > 0)
                printf("  %*s", widths[i], wording_cell(candidate, &candidate_columns[i]).text);
        printf("  %s\n", wording_variant(candidates, index).text);
        const char *rejection = text_in(candidate, "rejected");
        if (rejection[0])
            printf("        rejected: %.*s\n", (int)strcspn(rejection, "\n"), rejection);
    }
}

static void print_families(const json_t *families)
{
    size_t index = 0;
    const json_t *family = NULL;
    printf("\nFamilies\n  %-12s %6s %11s  ruled out\n", "family", "legal", "best model");
    json_array_foreach (families, index, family) {
        int width =
            printf("  %-12s %6.0f %11s", text_in(family, "family"), number_in(family, "legal"),
                   wording_cell(family, &(struct column){"", "model_us", 2}).text);
        const json_t *objections = json_object_get(family, "objections");
        for (size_t i = 0; i < json_array_size(objections); i++)
            printf("%s%*s  %s", i > 0 ? "\n" : "", i > 0 ? width : 0, "",
                   wording_objection(json_array_get(objections, i)).text);
        printf("\n");
    }
}

static void print_names(const char *names)
{
    const char *cut = strlen(names) > NAMES_WIDTH ? memrchr(names, ' ', NAMES_WIDTH) : NULL;
    if (cut)
        printf("  %.*s ...", (int)(cut - names), names);
    else if (names[0])
        printf("  %s", names);
}

static void print_mix(const json_t *explanation)
{
    const char *language = NULL;
    const json_t *mix = anatomy_best_mix(explanation, &language);
    size_t index = 0;
    const json_t *row = NULL;
    int width = (int)strlen("opcode");
    json_array_foreach (mix, index, row)
        width = (int)max64(width, (int64_t)strlen(text_in(row, "opcode")));
    printf("\nThe chosen kernel's %s instructions, and the registers of each and of all\n",
           language);
    printf("  %-6s  %-*s  count  each   all\n", "kind", width, "opcode");
    json_array_foreach (mix, index, row) {
        printf("  %-6s  %-*s %6.0f %5.0f %5.0f", text_in(row, "kind"), width,
               text_in(row, "opcode"), number_in(row, "count"), number_in(row, "registers_each"),
               number_in(row, "registers"));
        print_names(text_in(row, "names"));
        printf("\n");
    }
}

void table_print(const json_t *explanation)
{
    printf("%s on %s\n", text_in(explanation, "problem"), wording_card(explanation).text);
    print_candidates(json_object_get(explanation, "candidates"));
    print_families(json_object_get(explanation, "families"));
    print_mix(explanation);
    struct fact facts[FACTS];
    wording_facts(explanation, facts);
    printf("\nChosen (origin: %s)\n", text_in(explanation, "origin"));
    for (int i = 0; i < FACTS; i++)
        printf("  %-10s %s\n", facts[i].label, facts[i].phrase.text);
}
