#include "frontend/sequence/sequence.h"

#include "base/name_listing.h"

#include <inttypes.h>

// Constants may shape a kernel's program, so launches that read different ones are not alike.
static void describe(const Sequence *sequence, const Program *outline, const Operator *op,
                     const Launch *launch, Text *text)
{
    text_printf(text, "%s\n%d %d %" PRId64 " %" PRId64, op->name, op->is_timed, op->collective.kind,
                op->collective.ranks, op->collective.bytes);
    VEC_EACH (setting, &op->settings.list)
        text_printf(text, "\n%s=%s", setting->name, setting->text);
    for (uint32_t i = 0; i < launch->placement_count; i++) {
        const Placement *placement = &sequence->placements.items[launch->first_placement + i];
        if (outline->tensors.items[placement->buffer].init.data)
            text_printf(text, "\n%s@%" PRIu32 "+%" PRId64, placement->tensor, placement->buffer,
                        placement->offset_bytes);
    }
}

// Gives the new operator a label of its own. A name that is taken gains a number.
static const char *add_label(Program *outline, const Operator *op)
{
    const size_t position = outline->labels.count;
    const ShortText name = short_printf("%.120s%s", op->name, op->is_timed ? "" : " (untimed)");
    uint32_t label = program_label(outline, name.text);
    for (int32_t number = 2; label != position; number++)
        label = program_label(outline, short_printf("%s#%" PRId32, name.text, number).text);
    return outline->labels.items[label].name;
}

void sequence_add_launch(Sequence *sequence, Program *outline, const Operator *op, uint32_t layer,
                         Site site)
{
    Launch launch = {.layer = layer, .site = program_site_at(outline, program_site(outline, site))};
    if (sequence->launches.count)
        launch.first_placement = VEC_LAST(&sequence->launches).first_placement +
                                 VEC_LAST(&sequence->launches).placement_count;
    launch.placement_count = (uint32_t)sequence->placements.count - launch.first_placement;

    Text description = {0};
    describe(sequence, outline, op, &launch, &description);
    uint32_t *index = map_entry(&sequence->operator_index, description.items, description.count);
    VEC_FREE(&description);
    if (*index == NO_INDEX) {
        *index = (uint32_t)sequence->operators.count;
        Operator copy = {add_label(outline, op), .collective = op->collective,
                         .is_timed = op->is_timed};
        settings_merge(&copy.settings, &op->settings);
        VEC_PUSH(&sequence->operators, copy);
    }
    launch.op = *index;
    VEC_PUSH(&sequence->launches, launch);
}

const Placement *launch_find_placement(const Sequence *sequence, const Launch *launch,
                                       const char *tensor)
{
    for (uint32_t i = 0; i < launch->placement_count; i++) {
        const Placement *placement = &sequence->placements.items[launch->first_placement + i];
        if (text_equal(placement->tensor, tensor))
            return placement;
    }
    return NULL;
}

static bool refuse_unknown(const Placement *placement, const Program *program, Diag *diag)
{
    diag_invalid(diag, NO_SITE, "the kernel has no tensor '%s'", placement->tensor);
    NameListing tensors = {0};
    VEC_EACH (tensor, &program->tensors)
        if (role_is_external(tensor->role))
            listing_add(&tensors, tensor->name);
    return listing_append(&tensors, "; it has ", diag);
}

static bool check_placement(const Placement *placement, const Tensor *buffer,
                            const Program *program, Diag *diag)
{
    const uint32_t index = program_find_tensor(program, placement->tensor);
    if (index == NO_INDEX || !role_is_external(program->tensors.items[index].role))
        return refuse_unknown(placement, program, diag);
    const TensorType *type = &program->tensors.items[index].type;
    const int64_t first = placement->offset_bytes / dtype_bytes(buffer->type.dtype);
    if (type->dtype == buffer->type.dtype &&
        shape_elements(&type->shape) <= shape_elements(&buffer->type.shape) - first)
        return true;
    return diag_invalid(diag, NO_SITE,
                        "its '%s' is %s %s, which does not fit the buffer '%s', %s %s, from "
                        "element %" PRId64,
                        placement->tensor, dtype_names[type->dtype], shape_text(&type->shape).text,
                        buffer->name, dtype_names[buffer->type.dtype],
                        shape_text(&buffer->type.shape).text, first);
}

bool launch_check_placements(const Sequence *sequence, const Launch *launch, const Program *outline,
                             const Program *program, Diag *diag)
{
    for (uint32_t i = 0; i < launch->placement_count; i++) {
        const Placement *placement = &sequence->placements.items[launch->first_placement + i];
        if (!check_placement(placement, &outline->tensors.items[placement->buffer], program, diag))
            return false;
    }
    VEC_EACH (tensor, &program->tensors)
        if (role_is_external(tensor->role) && tensor->role != ROLE_OUTPUT &&
            !launch_find_placement(sequence, launch, tensor->name))
            return diag_invalid(diag, NO_SITE, "its input '%s' has no buffer", tensor->name);
    return true;
}

void blame_launch(const Sequence *sequence, const Launch *launch, const Diag *cause, Diag *diag)
{
    const Operator *op = &sequence->operators.items[launch->op];
    diag_invalid(diag, launch->site, "in the launch '%s'", op->name);
    if (launch->layer != NO_INDEX)
        diag_append(diag, " of layer %" PRIu32, launch->layer);
    VEC_EACH (setting, &op->settings.list)
        diag_append(diag, "%s %s=%s", setting == op->settings.list.items ? ", with" : "",
                    setting->name, setting->text);
    diag_append(diag, ":\n  %s", cause->message);
    diag->status = cause->status;
}

void sequence_free(Sequence *sequence)
{
    if (!sequence)
        return;
    VEC_EACH (op, &sequence->operators)
        settings_free(&op->settings);
    settings_free(&sequence->settled);
    VEC_FREE(&sequence->operators);
    VEC_FREE(&sequence->launches);
    VEC_FREE(&sequence->placements);
    map_free(&sequence->operator_index);
    arena_free(&sequence->arena);
    free(sequence);
}
