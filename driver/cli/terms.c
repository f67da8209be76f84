#include "driver/cli/terms.h"

const char product_summary[] = "a cycle-level simulator of Ascend-style NPUs";

const Term setting_terms[] = {
    {"kernel, case", "The kernel, and one of its named sets of settings, which others override"},
    {"PARAMETER", "One of the kernel's (`cubesim show KERNEL`): m=4096, quant=true. A list is "
                  "128x64 or [128,64]"},
    {"seed, inputs",
     "The seed of generated inputs; a folder of tensors, or a .safetensors or .npz file"},
    {"chip", "A bundled chip (`cubesim list chips`) or an .ini file"},
    {"SECTION.KEY",
     "A figure of the chip (`cubesim show CHIP`): cores.cube, l2.size_mib, hbm.gb_per_s"},
    {"sched", "fifo, l2-affinity, fair, l2-affinity+fair or static"},
    {"l2", "cold, warm or dirty"},
    {"cube_tile[.LABEL]", "MxKxN; M0xM1xK0xK1[xKB]xN0xN1 for L0 and L1 apart; or auto"},
    {"vec_tile[.LABEL]", "Extents of the last axes, such as 16x256; or auto"},
    {"opt.NAME[.LABEL]", "An option of the compiler or the runtime"},
    {"unroll.FILE:LINE", "Iterations in each instance of the loop there: unroll.mine:12=8"},
    {"cache.TENSOR", "default, bypass or prefetch"},
    {"tol.TENSOR", "The tolerance of an output"},
    {0},
};

const Term status_terms[] = {
    {"0", "Done"},
    {"1", "The kernel is wrong: a mismatch, a race, a deadlock, a bad access"},
    {"2", "The request is wrong: usage, an unreadable file, an unknown name, a tile that cannot "
          "fit, a limit"},
    {0},
};

ShortText flag_spelling(const FlagInfo *flag)
{
    return short_printf("%s--%s%s%s", flag->letter ? short_printf("-%c, ", flag->letter).text : "",
                        flag->name, flag->argument ? " " : "",
                        flag->argument ? flag->argument : "");
}

char *flag_meaning(const FlagInfo *flag)
{
    return flag->choices ? mem_printf("%s. One of: %s", flag->help, flag->choices)
                         : mem_string(flag->help);
}
