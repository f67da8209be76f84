// The hashes that tell whether two runs were made from the same things.
#include "traces/record.h"

#include "base/tensor/tensor_file.h"

#include <inttypes.h>

ShortText content_hash(const void *bytes, size_t size_bytes)
{
    return short_printf("%s", content_hash_of(bytes, size_bytes, 0).hex);
}

ShortText chip_key(const Chip *chip, bool with_sources)
{
    Text text = {0};
    for (size_t i = 0; i < chip_figure_count(); i++) {
        const ChipFigure figure = chip_figure(chip, i);
        text_printf(&text, "%s=%s %s\n", figure.name, figure.text.text,
                    with_sources ? figure.source : "");
    }
    const ShortText key = content_hash(text.items, text.count);
    VEC_FREE(&text);
    return key;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const Setting *)a)->name, ((const Setting *)b)->name);
}

static void describe_settings(Text *text, const Settings *settings)
{
    const size_t count = settings->list.count;
    Setting *sorted = MEM_NEW(Setting, count);
    memcpy(sorted, settings->list.items, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_names);
    for (size_t i = 0; i < count; i++)
        if (!text_equal(sorted[i].name, "inputs"))
            text_printf(text, "%s=%zu:%s\n", sorted[i].name, strlen(sorted[i].text),
                        sorted[i].text);
    free(sorted);
}

ShortText origin_key(const RunOrigin *origin)
{
    Text text = {0};
    text_printf(&text, "%s\n%s\n", origin->build, chip_key(origin->chip, false).text);
    describe_settings(&text, origin->resolved);
    VEC_EACH (source, origin->sources)
        text_printf(&text, "%s\n", content_hash(source->text, strlen(source->text)).text);
    VEC_EACH (input, origin->inputs)
        text_printf(&text, "%s %s %s\n", input->tensor, input->hash ? input->hash : "",
                    content_hash(input->contents, input->size_bytes).text);
    const ShortText key = content_hash(text.items, text.count);
    VEC_FREE(&text);
    return key;
}
