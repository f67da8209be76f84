#include "base/file.h"
#include "base/tensor/generate.h"
#include "base/tensor/numeric.h"
#include "base/tensor/tensor_file.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <sys/stat.h>

TestSuite(tensor_file, .init = scratch_enter, .fini = scratch_leave);

#define DATA(literal) literal, sizeof(literal) - 1

static const TensorType two_by_three = {DTYPE_INT32, LAYOUT_ND, {2, {2, 3}}};

static Text npy_file(int version, const char *dictionary, const char *data, size_t data_bytes)
{
    const char length[4] = {(char)strlen(dictionary)};
    Text file = {0};
    text_printf(&file, "\x93NUMPY%c", version);
    text_append(&file, "", 1);
    text_append(&file, length, version == 1 ? 2 : 4);
    text_append(&file, dictionary, strlen(dictionary));
    text_append(&file, data, data_bytes);
    return file;
}

static ShortText dictionary(const char *descr, const char *fortran, const char *shape)
{
    return short_printf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", descr, fortran,
                        shape);
}

static void expect_values(Text file, TensorType type, const double *values)
{
    HostTensor tensor;
    Diag diag = {0};
    expect_ok(tensor_from_npy((uint8_t *)file.items, file.count, "x.npy", &type, &tensor, &diag),
              &diag);
    for (int64_t i = 0; i < shape_elements(&type.shape); i++)
        cr_expect_eq(element_load(tensor.bytes + tensor_offset_bytes(&type, i), type.dtype),
                     values[i], "element %d", (int)i);
    host_tensor_free(&tensor);
    VEC_FREE(&file);
}

static void expect_refused(Text file, TensorType type, const char *message)
{
    HostTensor tensor;
    Diag diag = {0};
    cr_expect_not(
        tensor_from_npy((uint8_t *)file.items, file.count, "x.npy", &type, &tensor, &diag));
    cr_expect_eq(diag.status, STATUS_INVALID);
    expect_contains(diag.message, "x.npy:");
    expect_contains(diag.message, message);
    VEC_FREE(&file);
}

Test(tensor_file, reads_every_version_order_and_width)
{
    const double values[] = {1, 2, 3, 4, 5, -6};
    for (int version = 1; version <= 3; version++)
        expect_values(
            npy_file(version, dictionary("|i1", "False", "(2, 3)").text, DATA("\1\2\3\4\5\xFA")),
            two_by_three, values);
    expect_values(npy_file(1, dictionary("|i1", "True", "(2, 3)").text, DATA("\1\4\2\5\3\xFA")),
                  two_by_three, values);
    expect_values(npy_file(1, dictionary(">i2", "False", "(2L, 1L, 3L)").text,
                           DATA("\0\1\0\2\0\3\0\4\0\5\xFF\xFA")),
                  two_by_three, values);
    expect_values(npy_file(1, "{\"shape\":(2,3),\"fortran_order\":False,\"descr\":\"i1\"}",
                           DATA("\1\2\3\4\5\xFA")),
                  (TensorType){DTYPE_INT8, LAYOUT_NZ, two_by_three.shape}, values);
    expect_values(
        npy_file(1, dictionary("|u1", "True", "(2, 2, 2)").text, DATA("\0\4\2\6\1\5\3\xFF")),
        (TensorType){DTYPE_INT64, LAYOUT_ND, {3, {2, 2, 2}}}, (double[]){0, 1, 2, 3, 4, 5, 6, 255});
}

Test(tensor_file, reads_big_endian_floats_and_bf16_as_float32)
{
    expect_values(npy_file(1, dictionary(">f2", "False", "(2,)").text, DATA("\x3C\0\xC1\0")),
                  (TensorType){DTYPE_FP16, LAYOUT_ND, {1, {2}}}, (double[]){1, -2.5});
    expect_values(
        npy_file(1, dictionary("<f4", "False", "(2,)").text, DATA("\0\0\x20\xC0\1\x80\x80\x3F")),
        (TensorType){DTYPE_BF16, LAYOUT_ND, {1, {2}}}, (double[]){-2.5, 1 + 0x1p-7});
}

Test(tensor_file, names_what_is_wrong)
{
    static const struct {
        const char *descr, *shape;
        size_t data_bytes;
        const char *message;
    } cases[] = {
        {"<i4", "(2, 3)", 23, "truncated: int32 [2, 3] takes 24 bytes, but 23"},
        {"<i4", "(2, 3)", 25, "longer than its header says"},
        {"<i4", "(3, 2)", 24, "shape is [3, 2], but the tensor's is [2, 3]"},
        {"<i4", "(6,)", 24, "shape is [6]"},
        {"<f4", "(2, 3)", 24, "dtype is float32, but the tensor is int32"},
        {"<c8", "(2, 3)", 48, "'<c8'"},
        {"|O", "(2, 3)", 48, "'|O'"},
        {"<i4", "(99999999999999999999, 99999999999)", 24, "truncated"},
        {"<i4", "(1, 1, 1, 1, 1, 2, 3)", 24, "limit of 6"},
        {"<i4", "(2, -3)", 24, "malformed at byte 64"},
        {"<i8", "(2, 3)", 48,
         "element [1, 0] is 4294967296, which does not fit the tensor's int32"},
    };
    const char data[48] = {[28] = 1};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refused(npy_file(1, dictionary(cases[i].descr, "False", cases[i].shape).text, data,
                                cases[i].data_bytes),
                       two_by_three, cases[i].message);
    expect_refused(npy_file(4, "{}", DATA("")), two_by_three, "version is 4");
    expect_refused(npy_file(1, "{'descr': '<i4'}", DATA("")), two_by_three, "malformed");
    expect_refused(npy_file(1, dictionary("|u1", "False", "()").text, DATA("\x80")),
                   (TensorType){DTYPE_INT8, LAYOUT_ND, {1, {1}}}, "is 128");
    expect_refused(npy_file(1, dictionary("<u8", "False", "(1,)").text, DATA("\0\0\0\0\0\0\0\x80")),
                   (TensorType){DTYPE_INT64, LAYOUT_ND, {1, {1}}}, "is 9223372036854775808");
}

Test(tensor_file, refuses_a_file_cut_anywhere)
{
    for (size_t cut = 1; cut < 75; cut++) {
        Text file = npy_file(2, dictionary("|i1", "False", "(2, 3)").text, DATA("123456"));
        cr_assert_lt(cut, file.count);
        file.count -= cut;
        expect_refused(file, two_by_three, "truncated");
    }
}

Test(tensor_file, writes_what_numpy_would)
{
    const HostTensor tensor = {{DTYPE_BF16, LAYOUT_ND, {1, {1}}}, (uint8_t[]){0x20, 0xC0}};
    Diag diag = {0};
    Text file = {0};
    expect_ok(tensor_file_write("x.npy", &tensor, &diag) &&
                  file_read("x.npy", "tensor file", 1000, &file, &diag),
              &diag);
    cr_assert_eq(file.count, 128 + 4);
    cr_expect_arr_eq(file.items,
                     "\x93NUMPY\1\0v\0{'descr': '<f4', 'fortran_order': False, 'shape': (1,), } ",
                     68);
    cr_expect_arr_eq(file.items + 126, " \n\0\0\x20\xC0", 6);
    VEC_FREE(&file);
}

static void count_notice(void *context, const char *text)
{
    expect_contains(text, "NZ order");
    ++*(int *)context;
}

Test(tensor_file, round_trips_every_dtype_and_layout)
{
    for (int i = 0; i < 2 * DTYPE_COUNT * LAYOUT_COUNT; i++) {
        const TensorType type = {i / 2 % DTYPE_COUNT, i / 2 / DTYPE_COUNT, {3, {2, 19, 37}}};
        const char *path = i % 2 ? "x.bin" : "x.npy";
        int notices = 0;
        Diag diag = {.notice = count_notice, .context = &notices};
        HostTensor written, read;
        ContentHash hash, hash_alone;
        cr_assert(host_tensor_alloc(&written, &type, &diag));
        tensor_generate(&written, &(InitRecipe){.kind = INIT_NORMAL, .sigma = 30}, 0, "x", 1);
        expect_ok(tensor_file_write(path, &written, &diag) &&
                      tensor_file_read(path, &type, &read, &hash, &diag) &&
                      tensor_file_read(path, &type, NULL, &hash_alone, &diag),
                  &diag);
        cr_expect_eq(memcmp(read.bytes, written.bytes, (size_t)tensor_bytes(&type)), 0);
        cr_expect_str_eq(hash.hex, hash_alone.hex);
        cr_expect_eq(notices, i % 2 && type.layout != LAYOUT_ND);
        host_tensor_free(&written);
        host_tensor_free(&read);
    }
}

Test(tensor_file, explains_files_that_are_something_else)
{
    static const char *const cases[][3] = {
        {"empty.npy", "", "is empty"},
        {"text.npy", "1,2,3\n", "not a .npy file"},
        {"zip.npy", "PK\3\4", "zip archive"},
        {"short.bin", "12345", "has 5 bytes, but int32 [2, 3] in nd layout takes 24"},
        {"absent.npy", NULL, "No such file"},
        {"fifo.npy", NULL, "not a regular file"},
    };
    cr_assert_eq(mkfifo("fifo.npy", 0600), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (cases[i][1])
            scratch_write(cases[i][0], cases[i][1]);
        HostTensor tensor;
        Diag diag = {0};
        cr_expect_not(tensor_file_read(cases[i][0], &two_by_three, &tensor, NULL, &diag));
        expect_contains(diag.message, cases[i][2]);
    }
}

static void keep_notice(void *context, const char *text)
{
    text_printf(context, "%s\n", text);
}

Test(tensor_file, converts_and_says_what_was_lost)
{
    static const struct {
        const char *descr, *data;
        size_t data_bytes;
        DType dtype;
        double value;
        const char *notices;
    } cases[] = {
        {"|V2", DATA("\x80\x3F"), DTYPE_BF16, 1, ""},
        {"<V2", DATA("\x80\x3F"), DTYPE_FP32, 1, ""},
        {"<i2", DATA("\x20\xC0"), DTYPE_BF16, -2.5,
         "x: its int16 elements are read as the bit patterns of bf16\n"},
        {">u2", DATA("\x3F\x80"), DTYPE_BF16, 1,
         "x: its uint16 elements are read as the bit patterns of bf16\n"},
        {"|b1", DATA("\2"), DTYPE_INT8, 1, ""},
        {"|b1", DATA("\1"), DTYPE_FP16, 1, ""},
        {"|u1", DATA("\xFF"), DTYPE_BF16, 255, ""},
        {">f8", DATA("\x40\xA0\x04\0\0\0\0\0"), DTYPE_FP16, 2050, ""},
        {">f8", DATA("\x40\xA0\x03\0\0\0\0\0"), DTYPE_FP16, 2050,
         "x: 1 float64 value was rounded to the nearest fp16\n"},
        {">f4", DATA("\x45\x00\x18\0"), DTYPE_FP16, 2050,
         "x: 1 float32 value was rounded to the nearest fp16\n"},
        {"<f2", DATA("\x01\x68"), DTYPE_FP32, 2050, ""},
        {"<f2", DATA("\x01\x68"), DTYPE_BF16, 2048,
         "x: 1 float16 value was rounded to the nearest bf16\n"},
        {">f4", DATA("\x47\x80\0\0"), DTYPE_FP16, INFINITY,
         "x: 1 float32 value was rounded to the nearest fp16\n"
         "warning: x: 1 of them became infinite, being too large for fp16\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Text notices = {0}, file = npy_file(1, dictionary(cases[i].descr, "False", "()").text,
                                            cases[i].data, cases[i].data_bytes);
        const TensorType type = {cases[i].dtype, LAYOUT_ND, {1, {1}}};
        Diag diag = {.notice = keep_notice, .context = &notices};
        HostTensor tensor;
        expect_ok(tensor_from_npy((uint8_t *)file.items, file.count, "x", &type, &tensor, &diag),
                  &diag);
        cr_expect_eq(element_load(tensor.bytes, type.dtype), cases[i].value, "case %zu", i);
        cr_expect_str_eq(text_string(&notices), cases[i].notices);
        host_tensor_free(&tensor);
        VEC_FREE(&notices);
        VEC_FREE(&file);
    }
}

Test(tensor_file, integers_that_may_be_bit_patterns_get_advice_for_both_readings)
{
    const ShortText header = dictionary("<i2", "False", "(1,)");
    expect_refused(npy_file(1, header.text, DATA("\0\x3C")),
                   (TensorType){DTYPE_FP16, LAYOUT_ND, {1, {1}}},
                   "bit patterns, save it with .view(numpy.float16); if it holds the values");
    expect_refused(npy_file(1, header.text, DATA("\x80\x3F")),
                   (TensorType){DTYPE_FP32, LAYOUT_ND, {1, {1}}}, ".view('V2')");
}
