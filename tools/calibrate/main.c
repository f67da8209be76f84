// Holds the simulator against times measured on devices, and fits the chips' figures to them.
#include "tools/calibrate/fit.h"
#include "tools/calibrate/load.h"
#include "tools/calibrate/report.h"
#include "tools/calibrate/roofline.h"

#include <getopt.h>

// Longer kernels take most of the time to simulate, and are the easiest to get right.
#define EVERYDAY_LONGEST_US 1000

static const char usage[] =
    "usage: calibrate FOLDER [OPTION...]\n"
    "\n"
    "Simulates the measurements in FOLDER (see docs/accuracy.md) and reports the errors. By\n"
    "default it takes the rows that are not held out and ran for at most a millisecond, and exits\n"
    "1 if a family of them is over its ceiling.\n"
    "\n"
    "  --all                 take every row, as the published figures do\n"
    "  --fit ROUNDS          first fit the figures to the rows not held out, and print them\n"
    "  --only FAMILY         take one family, such as tiles or matmul; may be repeated\n"
    "  --longest US          leave out the kernels that took longer; 0 leaves out none\n"
    "  --tiling TILING       compile the library's rows with auto in place of library\n"
    "  --rows                list every row\n"
    "  --jobs N              use so many threads\n"
    "  -D SECTION.KEY=VALUE  override a figure of every chip, or with CHIP: before it, of one\n";

typedef struct {
    const char *folder;
    int64_t rounds;
    uint32_t families;
    bool list_rows;
} Request;

static void add_family(Request *request, const char *name, Diag *diag)
{
    const char *names[FAMILY_COUNT];
    for (Family family = 0; family < FAMILY_COUNT; family++)
        names[family] = families[family].name;
    size_t family = 0;
    if (setting_choice(&(Setting){"--only", name, NO_SITE}, names, FAMILY_COUNT, &family, diag))
        request->families |= 1U << family;
}

static void take_option(int option, Request *request, Measurements *all, Diag *diag)
{
    int64_t jobs = 0;
    switch (option) {
    case 'a':
        all->with_held_out = true;
        all->longest_us = 0;
        break;
    case 'f':
        setting_integer(&(Setting){"--fit", optarg, NO_SITE}, 1, 100, &request->rounds, diag);
        break;
    case 'o':
        add_family(request, optarg, diag);
        break;
    case 'l':
        setting_real(&(Setting){"--longest", optarg, NO_SITE}, &all->longest_us, diag);
        break;
    case 't':
        all->tiling = optarg;
        break;
    case 'r':
        request->list_rows = true;
        break;
    case 'j':
        setting_integer(&(Setting){"--jobs", optarg, NO_SITE}, 1, MAX_JOBS, &jobs, diag);
        all->jobs = (int32_t)jobs;
        break;
    case 'D':
        settings_assign(&all->figures, optarg, NO_SITE, diag);
        break;
    default:
        diag_invalid(diag, NO_SITE, "%s", usage);
    }
}

static bool parse_request(int argc, char **argv, Request *request, Measurements *all, Diag *diag)
{
    static const struct option options[] = {
        {"fit", required_argument, NULL, 'f'},     {"only", required_argument, NULL, 'o'},
        {"longest", required_argument, NULL, 'l'}, {"tiling", required_argument, NULL, 't'},
        {"jobs", required_argument, NULL, 'j'},    {"rows", no_argument, NULL, 'r'},
        {"all", no_argument, NULL, 'a'},           {0}};
    for (int option = 0;
         diag_ok(diag) && (option = getopt_long(argc, argv, "D:", options, NULL)) != -1;)
        take_option(option, request, all, diag);
    if (optind != argc - 1)
        return diag_invalid(diag, NO_SITE, "%s", usage);
    request->folder = argv[optind];
    if (!request->families)
        request->families = (1U << FAMILY_COUNT) - 1;
    return diag_ok(diag);
}

// The ceilings describe one choice of rows, and say nothing of another.
static bool is_everyday(const Measurements *all)
{
    return !all->with_held_out && all->longest_us == EVERYDAY_LONGEST_US &&
           text_equal(all->tiling, "library");
}

static Status report(Measurements *all, const Request *request)
{
    fit_rooflines(all);
    if (request->list_rows)
        print_rows(all);
    print_sets(all);
    bool accurate = print_verdict(all, is_everyday(all));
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
    Measurements all = {.longest_us = EVERYDAY_LONGEST_US, .tiling = "library"};
    if (text_equal(argv[argc - 1], "--help")) {
        fputs(usage, stdout);
        return STATUS_OK;
    }
    bool ready = parse_request(argc, argv, &request, &all, &diag) &&
                 measurements_load(&all, request.folder, request.families, &diag) &&
                 (!request.rounds || fit_figures(&all, request.rounds, &diag)) &&
                 measurements_run(&all, &diag);
    Status status = ready ? report(&all, &request) : diag.status;
    if (!ready)
        fprintf(stderr, "calibrate: %s\n", diag.message);
    measurements_free(&all);
    return (int)status;
}
