#include "driver/run/sequence/operators.h"

#include "driver/run/command.h"
#include "frontend/graph/overrides.h"

bool sequence_check_settings(const Setup *setup, Diag *diag)
{
    VEC_EACH (setting, &setup->resolved.list)
        if (is_override_name(setting->name) ||
            (text_equal(setting->name, "sched") && setup->scheduler != SCHED_STATIC) ||
            (text_equal(setting->name, "l2") && setup->l2_start != L2_COLD))
            return diag_invalid(diag, setting->origin,
                                "%s=%s is for one kernel, and this is a sequence of launches; its "
                                "report gives the command that runs each operator alone",
                                setting->name, setting->text);
    return true;
}

void operator_settings(const Operator *op, const Setup *setup, Settings *settings)
{
    settings_merge(settings, &op->settings);
    VEC_EACH (setting, &setup->resolved.list) {
        const bool is_default = text_equal(setting->name, "seed")
                                    ? setup->seed == 0
                                    : text_equal(setting->text, DEFAULT_CHIP);
        if (!is_default && (is_chip_setting(setting->name) || text_equal(setting->name, "seed")))
            settings_set(settings, setting->name, setting->text, NO_SITE);
    }
}

static const char *command_for(const Operator *op, const Setup *setup, Arena *arena)
{
    Settings settings = {0};
    operator_settings(op, setup, &settings);
    const char *command = timing_command(&settings, arena);
    settings_free(&settings);
    return command;
}

const OperatorRecord *operator_records(const Sequence *sequence, const Setup *setup, Arena *arena)
{
    OperatorRecord *records = ARENA_NEW(arena, OperatorRecord, sequence->operators.count);
    for (size_t i = 0; i < sequence->operators.count; i++) {
        const Operator *op = &sequence->operators.items[i];
        if (!op->is_timed)
            continue;
        records[i] = operator_is_collective(op)
                         ? (OperatorRecord){.kernel = collective_names[op->collective.kind],
                                            .ranks = op->collective.ranks,
                                            .message_bytes = op->collective.bytes}
                         : (OperatorRecord){.kernel = settings_text(&op->settings, "kernel", ""),
                                            .command = command_for(op, setup, arena)};
    }
    return records;
}

void sequence_measure(Metrics *metrics, const Sequence *sequence, const Chip *chip,
                      const SimResult *total)
{
    int64_t link_cycles = 0;
    VEC_EACH (segment, &total->critical_path)
        link_cycles += segment->cause == PATH_LINK ? segment->cycles : 0;
    Cell *value = metrics->value;
    value[METRIC_ESTIMATED_LINK_US] = real_cell(chip_cycles_to_us(chip, link_cycles));
    value[METRIC_WEIGHT_BYTES] = integer_cell(sequence->weight_bytes);
    value[METRIC_KV_CACHE_BYTES] = integer_cell(sequence->cache_bytes);
    if (sequence->tokens > 0)
        value[METRIC_TOKENS_PER_S] =
            ratio_cell(1e6 * (double)sequence->tokens, chip_cycles_to_us(chip, total->cycles));
}
