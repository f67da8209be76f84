// Holds the simulator against times measured on devices, and fits the chips' figures to them.
#include "tools/calibrate/fit.h"
#include "tools/calibrate/load.h"
#include "tools/calibrate/report.h"

#include <getopt.h>

static const char usage[] =
    "usage: calibrate FOLDER [OPTION...]\n"
    "\n"
    "Simulates the measurements in FOLDER (see docs/accuracy.md) and reports the errors. Exits 1\n"
    "if a family of them is over its ceiling.\n"
    "\n"
    "  --fit ROUNDS          first fit the figures to two thirds of the rows, and print them\n"
    "  --only FAMILY         instr, bandwidth, copy, ladder, matmul, vector, attention or\n"
    "                        mla_prolog; may be repeated\n"
    "  --longest US          leave out the kernels that took longer, for a quick look\n"
    "  --rows                list every row\n"
    "  -D SECTION.KEY=VALUE  override a figure of every chip, or with CHIP: before it, of one\n";

typedef struct {
    const char *folder;
    int64_t rounds;
    uint32_t families;
    bool list_rows;
} Request;

static bool add_family(Request *request, const char *name, Diag *diag)
{
    size_t family = 0;
    if (!setting_choice(&(Setting){"--only", name, NO_SITE}, family_names, FAMILY_COUNT, &family,
                        diag))
        return false;
    request->families |= 1U << family;
    return true;
}

static bool parse_request(int argc, char **argv, Request *request, Measurements *all, Diag *diag)
{
    static const struct option options[] = {{"fit", required_argument, NULL, 'f'},
                                            {"only", required_argument, NULL, 'o'},
                                            {"longest", required_argument, NULL, 'l'},
                                            {"rows", no_argument, NULL, 'r'},
                                            {0}};
    for (int option = 0;
         diag_ok(diag) && (option = getopt_long(argc, argv, "D:", options, NULL)) != -1;)
        if (option == 'f')
            setting_integer(&(Setting){"--fit", optarg, NO_SITE}, 1, 100, &request->rounds, diag);
        else if (option == 'o')
            add_family(request, optarg, diag);
        else if (option == 'l')
            setting_real(&(Setting){"--longest", optarg, NO_SITE}, &all->longest_us, diag);
        else if (option == 'r')
            request->list_rows = true;
        else if (option == 'D')
            settings_assign(&all->figures, optarg, NO_SITE, diag);
        else
            diag_invalid(diag, NO_SITE, "%s", usage);
    if (optind != argc - 1)
        return diag_invalid(diag, NO_SITE, "%s", usage);
    request->folder = argv[optind];
    if (!request->families)
        request->families = (1U << FAMILY_COUNT) - 1;
    return diag_ok(diag);
}

static Status report(Measurements *all, const Request *request)
{
    measurements_simulate(all, &all->figures, NULL, NULL);
    if (request->list_rows)
        print_rows(all);
    print_sets(all);
    bool accurate = print_verdict(all);
    if (request->rounds) {
        puts("\nFitted figures, for isa/chip/910B1.ini unless they name another chip:");
        VEC_EACH (figure, &all->figures.list)
            printf("  %s=%s\n", figure->name, figure->text);
    }
    return accurate ? STATUS_OK : STATUS_FAULT;
}

int main(int argc, char **argv)
{
    Diag diag = {0};
    Request request = {0};
    Measurements all = {0};
    if (text_equal(argv[argc - 1], "--help")) {
        fputs(usage, stdout);
        return STATUS_OK;
    }
    bool ready = parse_request(argc, argv, &request, &all, &diag) &&
                 measurements_load(&all, request.folder, request.families, &diag) &&
                 measurements_compile(&all, &diag) &&
                 (!request.rounds || fit_figures(&all, request.rounds, &diag));
    Status status = ready ? report(&all, &request) : diag.status;
    if (!ready)
        fprintf(stderr, "calibrate: %s\n", diag.message);
    measurements_free(&all);
    return (int)status;
}
