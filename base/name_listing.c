#include "base/name_listing.h"

enum { MAX_NAMES_BYTES = 600 };

void listing_add(NameListing *listing, const char *name)
{
    Text *text = &listing->text;
    if (listing->count++ == 0 ||
        (listing->left_out == 0 && text->count + strlen(name) < MAX_NAMES_BYTES)) {
        text_printf(text, "%s%s", text->count ? ", " : "", name);
        listing->names_bytes = text->count;
    } else {
        text->count = listing->names_bytes;
        text_printf(text, " and %zu more", ++listing->left_out);
    }
}

bool listing_append(NameListing *listing, const char *lead, Diag *diag)
{
    if (listing->count > 0)
        diag_append(diag, "%s%s", lead, listing->text.items);
    VEC_FREE(&listing->text);
    return false;
}
