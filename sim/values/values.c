// This sets up the machine, has its tasks run, and says what went wrong.
#include "sim/values/values.h"

#include "base/tensor/numeric.h"
#include "base/threads.h"
#include "isa/analysis/order.h"
#include "isa/fused.h"
#include "sim/values/index_fault.h"
#include "sim/values/schedule.h"
#include "sim/values/semantics.h"
#include "sim/values/simd/simd.h"
#include "sim/values/visit.h"

#include <inttypes.h>

static bool is_needed(const ValuesOptions *options, size_t tensor)
{
    return !options->excerpt || options->excerpt->needs_tensor[tensor];
}

int64_t values_memory_bytes(const Program *program, const ValuesOptions *options)
{
    int64_t total = mul_saturating(parallel_workers(options->jobs, program->tasks.count),
                                   program_most_parts(program) * core_bytes(&program->chip));
    for (size_t i = 0; i < program->tensors.count; i++)
        if (is_needed(options, i))
            total = add_saturating(total, tensor_bytes(&program->tensors.items[i].type));
    return total;
}

static bool no_room(const char *what, int64_t size_bytes, Diag *diag)
{
    return diag_invalid(diag, NO_SITE,
                        "the host has no room for %" PRId64
                        " bytes of %s; --timing-only needs no tensor data",
                        size_bytes, what);
}

static bool open_cores(Machine *machine, Diag *diag)
{
    const Chip *chip = &machine->program->chip;
    for (Core *core = machine->cores; core < machine->cores + machine->core_count; core++)
        if (!core_open(core, chip))
            return no_room("on-chip buffers", core_bytes(chip), diag);
    return true;
}

static bool is_allocated_here(const Machine *machine, size_t tensor)
{
    const Excerpt *excerpt = machine->options->excerpt;
    return machine->program->tensors.items[tensor].role == ROLE_WORKSPACE &&
           !(excerpt && excerpt->wanted == tensor);
}

static bool bind_tensors(Machine *machine, HostTensor *tensors, Diag *diag)
{
    for (size_t i = 0; i < machine->program->tensors.count; i++) {
        const Tensor *tensor = &machine->program->tensors.items[i];
        if (!is_needed(machine->options, i))
            continue;
        if (!is_allocated_here(machine, i)) {
            machine->gm[i] = tensors[i].bytes;
            continue;
        }
        const int64_t size_bytes = tensor_bytes(&tensor->type);
        machine->gm[i] = host_alloc_bulk(size_bytes);
        if (!machine->gm[i])
            return no_room("workspace", size_bytes, diag);
        const bool starts_undefined =
            machine->tracker && tracker_tensor_marks(machine->tracker, (uint32_t)i);
        if (machine->options->poison && !starts_undefined)
            memset(machine->gm[i], POISON_BYTE, (size_t)size_bytes);
    }
    return true;
}

static InstrFunction *choose_executor(const ValuesOptions *options)
{
    static InstrFunction *const by_level[SIMD_LEVEL_COUNT] = {
        [SIMD_PORTABLE] = execute_portable,
#ifdef __x86_64__
        [SIMD_AVX2] = execute_avx2,
        [SIMD_AVX512] = execute_avx512,
        [SIMD_AVX512_VNNI] = execute_avx512_vnni,
#endif
    };
    const SimdLevel best = host_simd_level();
    if (options->scalar)
        return execute_by_definition;
    return by_level[options->limit_simd && options->simd < best ? options->simd : best];
}

static bool report_fault(const Machine *machine, const Core *core, Diag *diag)
{
    const Program *program = machine->program;
    const InstrPlace place = core->fault_place;
    if (!core->undefined_index)
        return report_index_fault(program, place.task, place.instr, &core->fault, diag);
    const Routine *routine = program_routine(program, &program->tasks.items[place.task]);
    return report_undefined_index(tracker_origins(machine->tracker), core->undefined_index,
                                  program_site_at(program, routine->instrs[place.instr].site),
                                  diag);
}

static bool report_first_fault(const Machine *machine, Diag *diag)
{
    for (const Core *core = machine->cores; core < machine->cores + machine->core_count; core++)
        if (core->fault.happened && core->fault_place.position == machine->fault_position)
            return report_fault(machine, core, diag);
    return true;
}

static bool check_outputs_defined(const Machine *machine, ValuesReport *report, Diag *diag)
{
    if (!machine->tracker)
        return true;
    if (!tracker_check_complete(machine->tracker, diag))
        return false;
    const Excerpt *excerpt = machine->options->excerpt;
    report->leaks = leaks_find(machine->tracker, machine->program, &report->rows,
                               excerpt ? excerpt->wanted : NO_INDEX);
    return machine->options->allows_leaks || excerpt ||
           leaks_check(&report->leaks, machine->program, diag);
}

// An excerpt does not compute these values, and its cycles hold whatever they are.
static void check_read_backs(void *context, uint32_t window)
{
    Machine *machine = context;
    const Program *program = machine->program;
    if (machine->options->excerpt || machine->fault_position != NO_INDEX ||
        machine_is_cancelled(machine))
        return;
    for (; machine->next_read_back < program->read_backs.count && !machine->is_stale;
         machine->next_read_back++) {
        const ReadBack *read = &program->read_backs.items[machine->next_read_back];
        const Tensor *tensor = &program->tensors.items[read->tensor];
        if (read->before > window)
            return;
        const uint8_t *element =
            machine->gm[read->tensor] + tensor_offset_bytes(&tensor->type, read->index);
        const int64_t value = number_load(element, tensor->type.dtype).integer;
        machine->is_stale =
            value != read->value &&
            !diag_invalid(machine->diag, read->site,
                          "%s%s is %" PRId64 ", and this program was compiled for %" PRId64
                          ". Emit the kernel again with these inputs. If they are the same, the "
                          "rounding of a product or a sum has changed with its tiles: state its "
                          "cube_tile or vec_tile",
                          tensor->name, shape_position_text(&tensor->type.shape, read->index).text,
                          value, read->value);
    }
}

static void release(Machine *machine)
{
    const Program *program = machine->program;
    for (size_t i = 0; i < program->tensors.count; i++)
        if (is_allocated_here(machine, i))
            host_free_bulk(machine->gm[i]);
    for (size_t i = 0; i < program->routines.count; i++)
        free(machine->instr_order[i]);
    for (int32_t i = 0; i < machine->core_count; i++)
        core_close(&machine->cores[i]);
    forwarding_free(&machine->forwarding);
    tracker_free(machine->tracker);
    free(machine->task_order);
    free(machine->instr_order);
    free(machine->gm);
    free(machine->cores);
    free(machine->watches);
}

bool values_run(const Program *program, HostTensor *tensors, const ValuesOptions *options,
                ValuesReport *report, Diag *diag)
{
    ValuesReport unwanted = {0};
    report = report ? report : &unwanted;
    const int32_t workers = parallel_workers(options->jobs, program->tasks.count);
    const int32_t cores_per_worker = (int32_t)program_most_parts(program);
    const int32_t core_count = workers * cores_per_worker;
    Machine machine = {
        .program = program,
        .options = options,
        .execute = choose_executor(options),
        .task_order = program_task_order(program, diag),
        .instr_order = MEM_NEW(uint32_t *, program->routines.count),
        .gm = MEM_NEW(uint8_t *, program->tensors.count),
        .core_count = core_count,
        .cores_per_worker = cores_per_worker,
        .cores = MEM_NEW(Core, (size_t)core_count),
        .watches = MEM_NEW(Watch, (size_t)workers),
        .rows = &report->rows,
        .diag = diag,
        .fault_position = NO_INDEX,
    };
    for (size_t i = 0; i < program->routines.count; i++)
        machine.instr_order[i] = routine_run_order(&program->routines.items[i]);
    // A watch must see each load, and an excerpt's duties follow the instructions as they stand.
    if (!options->scalar && !options->watch && !options->excerpt)
        machine.forwarding = forwarding_find(program, machine.instr_order);
    if (machine.task_order)
        machine.tracker =
            tracker_new(program, machine.task_order,
                        options->excerpt ? options->excerpt->needs_tensor : NULL, core_count);

    bool ok = machine.task_order && row_log_open(&report->rows, program, diag) &&
              bind_tensors(&machine, tensors, diag) && open_cores(&machine, diag);
    if (ok) {
        schedule_tasks(program, machine.task_order, workers, visit_task, check_read_backs, &machine,
                       diag);
        check_read_backs(&machine, UINT32_MAX);
    }
    if (ok && options->watch)
        watch_conclude(machine.watches, (size_t)workers, report);
    ok = ok && (!machine_is_cancelled(&machine) || diag_invalid(diag, NO_SITE, "interrupted")) &&
         !machine.is_stale && report_first_fault(&machine, diag) &&
         program_verify_rows(program, &report->rows, &report->repeats, diag) &&
         check_outputs_defined(&machine, report, diag);
    release(&machine);
    values_report_free(&unwanted);
    return ok;
}
