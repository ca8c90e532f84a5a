#include "autotune/cards.h"

#include <stdlib.h>

#include "jit/store.h"
#include "jit/text.h"

/* Not isalnum, which the program's locale would change. */
static bool is_kept(char letter)
{
    return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z');
}

struct name card_folder(const struct target *target)
{
    struct name name = {"records/"};
    for (const char *at = target->gpu; *at; at++)
        text_append(name.text, sizeof name.text, "%c", is_kept(*at) ? *at : '-');
    text_append(name.text, sizeof name.text, "-%dSM", target->sm_count);
    if (target->through_ptx)
        text_append(name.text, sizeof name.text, "-as-%s", target->arch);
    return name;
}

bool card_from_folder(const char *folder, struct target *card)
{
    enum { MOST_SMS = 1 << 16 };
    const char *as = strstr(folder, "SM-as-sm_");
    const char *dash = memrchr(folder, '-', as ? (size_t)(as - folder) : strlen(folder));
    long sm_count = dash ? strtol(dash + 1, NULL, 10) : 0;
    if (sm_count < 1 || sm_count > MOST_SMS)
        return false;
    snprintf(card->gpu, sizeof card->gpu, "%.*s", (int)(dash - folder), folder);
    card->sm_count = (int)sm_count;
    card->through_ptx = as != NULL;
    return strcmp(strchr(card_folder(card).text, '/') + 1, folder) == 0;
}

struct gathering {
    const struct target *like;
    struct target *cards;
    int count;
};

/* A race through PTX was run on another architecture, so it says the least. */
static long distance(const struct target *card, const struct target *like)
{
    enum { FAR = 1 << 20 };
    if (strcmp(card_folder(card).text, card_folder(like).text) == 0)
        return -1;
    return labs((long)card->sm_count - like->sm_count) +
           (card->through_ptx != like->through_ptx ? FAR : 0);
}

/* A total order, so that every process borrows the same record. */
static bool precedes(const struct target *a, const struct target *b, const struct target *like)
{
    long difference = distance(a, like) - distance(b, like);
    return (difference ? difference : strcmp(card_folder(a).text, card_folder(b).text)) < 0;
}

static void gather(const char *folder, void *user)
{
    struct gathering *gathering = user;
    struct target card = *gathering->like;
    if (!card_from_folder(folder, &card))
        return;
    int at = gathering->count;
    for (; at > 0 && precedes(&card, &gathering->cards[at - 1], gathering->like); at--)
        if (at < MOST_CARDS)
            gathering->cards[at] = gathering->cards[at - 1];
    if (at < MOST_CARDS)
        gathering->cards[at] = card;
    gathering->count += gathering->count < MOST_CARDS;
}

int cards_like(const struct target *like, struct target cards[MOST_CARDS])
{
    struct gathering gathering = {like, cards};
    store_list("records", "", gather, &gathering);
    return gathering.count;
}

struct descent {
    const char *folder;
    void (*visit)(const char *name, void *user);
    void *user;
};

static void descend(const char *file, void *user)
{
    const struct descent *above = user;
    struct name name = {""};
    text_append(name.text, sizeof name.text, "%s/%s", above->folder, file);
    enum name_kind kind = name_kind(name.text);
    if (kind == NAME_RECORD)
        above->visit(name.text, above->user);
    if (kind == NAME_FOLDER)
        store_list(name.text, "", descend, &(struct descent){name.text, above->visit, above->user});
}

void cards_list_records(void (*visit)(const char *name, void *user), void *user)
{
    store_list("records", "", descend, &(struct descent){"records", visit, user});
}
