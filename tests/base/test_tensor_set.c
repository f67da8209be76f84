#include "base/file.h"
#include "base/tensor/npy.h"
#include "base/tensor/numeric.h"
#include "base/tensor/tensor_set.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <unistd.h>
#include <zip.h>

TestSuite(tensor_set, .init = scratch_enter, .fini = scratch_leave);

#define DATA(literal) literal, sizeof(literal) - 1

static const TensorType pair = {DTYPE_INT32, LAYOUT_ND, {1, {2}}};

static void write_bytes(const char *path, Text bytes)
{
    FILE *stream = fopen(path, "wb");
    fwrite(bytes.items, 1, bytes.count, stream);
    fclose(stream);
    VEC_FREE(&bytes);
}

static void write_safetensors(const char *path, const char *header, const char *data,
                              size_t data_bytes)
{
    const uint64_t length = strlen(header);
    Text file = {0};
    text_append(&file, (const char *)&length, sizeof length);
    text_append(&file, header, length);
    for (size_t i = sizeof length; i < file.count; i++)
        file.items[i] = file.items[i] == '\'' ? '"' : file.items[i];
    text_append(&file, data, data_bytes);
    write_bytes(path, file);
}

// The int8 array {first, first + 1}.
static Text pair_npy(char first)
{
    Text file = {0};
    npy_print_header(DTYPE_INT8, &pair.shape, &file);
    text_append(&file, (char[]){first, (char)(first + 1)}, 2);
    return file;
}

static void add_member(const char *path, const char *member, Text bytes, int32_t method)
{
    zip_t *archive = zip_open(path, ZIP_CREATE, NULL);
    const zip_int64_t index =
        zip_file_add(archive, member, zip_source_buffer(archive, bytes.items, bytes.count, 1), 0);
    cr_assert(index >= 0 && zip_set_file_compression(archive, (uint64_t)index, method, 0) == 0);
    cr_assert_eq(zip_close(archive), 0);
}

static bool read_named(const char *path, const char *name, const TensorType *type,
                       HostTensor *tensor, ContentHash *hash, Diag *diag)
{
    TensorSet set;
    bool ok = tensor_set_open(&set, path, "inputs", diag);
    if (ok) {
        const TensorEntry *entry = tensor_set_find(&set, name);
        cr_assert_not_null(entry, "%s has no '%s'", path, name);
        ok = tensor_entry_read(entry, type, tensor, hash, diag);
    }
    tensor_set_close(&set);
    return ok;
}

static void expect_pair(const char *path, const char *name, DType dtype, double a, double b)
{
    HostTensor tensor;
    Diag diag = {0};
    expect_ok(
        read_named(path, name, &(TensorType){dtype, LAYOUT_ND, pair.shape}, &tensor, NULL, &diag),
        &diag);
    cr_expect_eq(element_load(tensor.bytes, dtype), a, "%s", name);
    cr_expect_eq(element_load(tensor.bytes + dtype_bytes(dtype), dtype), b, "%s", name);
    host_tensor_free(&tensor);
}

static void expect_unreadable(const char *path, const char *name, const char *message)
{
    HostTensor tensor;
    Diag diag = {0};
    cr_expect_not(read_named(path, name, &pair, &tensor, NULL, &diag), "%s", message);
    cr_expect_eq(diag.status, STATUS_INVALID);
    expect_contains(diag.message, message);
}

static ContentHash hash_of(const char *path, const char *name)
{
    ContentHash hash;
    Diag diag = {0};
    expect_ok(read_named(path, name, &pair, NULL, &hash, &diag), &diag);
    return hash;
}

Test(tensor_set, reads_safetensors_whatever_else_they_hold)
{
    write_safetensors("m.safetensors",
                      "{'__metadata__':{'format':'pt'},"
                      "'mask':{'dtype':'BOOL','shape':[1,2],'data_offsets':[4,6]},"
                      "'layer.0.w':{'dtype':'BF16','shape':[2],'data_offsets':[0,4]},"
                      "'none':{'dtype':'F32','shape':[0],'data_offsets':[4,4]},"
                      "'small':{'dtype':'F8_E4M3','shape':[2],'data_offsets':[6,8]}}  ",
                      DATA("\x80\x3F\x20\xC0\0\1ab"));
    expect_pair("m.safetensors", "layer.0.w", DTYPE_BF16, 1, -2.5);
    expect_pair(".", "layer.0.w", DTYPE_FP16, 1, -2.5);
    expect_pair(".", "mask", DTYPE_INT8, 0, 1);
    expect_unreadable(".", "small", "./m.safetensors[small]: its dtype is F8_E4M3");
    expect_unreadable(".", "layer.0.w", "dtype is bfloat16, but the tensor is int32");
}

Test(tensor_set, names_the_damage_in_safetensors)
{
    static const char *const cases[][2] = {
        {"{'x':{'dtype':'I32','shape':[3],'data_offsets':[0,12]}}", "truncated: 'x' ends at byte"},
        {"{'x':{'dtype':'I32','shape':[1],'data_offsets':[0,4]}}", "longer than its header says"},
        {"{'x':{'dtype':'I32','shape':[1],'data_offsets':[0,8]}}", "takes 4 bytes, but its range"},
        {"{'x':{'dtype':'I32','shape':[1],'data_offsets':[4,8]}}", "does not start where"},
        {"{'x':{'dtype':'I32','shape':[2],'data_offsets':[8,0]}}", "are not a range"},
        {"{'x':{'dtype':'I32','shape':[-2],'data_offsets':[0,8]}}", "not a list of lengths"},
        {"{'x':{'dtype':'I32','data_offsets':[0,8]}}", "damaged at 'x'"},
        {"{'x':{'dtype':'I32','shape':[1,1,1,1,1,1,2],'data_offsets':[0,8]}}", "limit of 6"},
        {"{'x':{},'x':{}}", "duplicate"},
        {"{'x':", "damaged at byte"},
        {"[]", "not a .safetensors file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_safetensors("m.safetensors", cases[i][0], DATA("12345678"));
        expect_unreadable("m.safetensors", "x", cases[i][1]);
    }
    scratch_write("m.safetensors", "version https://git-lfs.github.com/spec/v1\n");
    expect_unreadable(".", "x", "git lfs pull");
}

Test(tensor_set, reads_npz_stored_or_compressed)
{
    add_member("all.npz", "a.npy", pair_npy(1), ZIP_CM_STORE);
    add_member("all.npz", "b.npy", pair_npy(3), ZIP_CM_DEFLATE);
    add_member("c.npz", "arr_0.npy", pair_npy(5), ZIP_CM_STORE);
    expect_pair("all.npz", "a", DTYPE_INT32, 1, 2);
    expect_pair(".", "b", DTYPE_INT64, 3, 4);
    expect_pair(".", "c", DTYPE_INT8, 5, 6);
}

Test(tensor_set, names_the_damage_in_npz)
{
    add_member("all.npz", "x.npy", pair_npy(1), ZIP_CM_STORE);
    Text file = {0};
    Diag diag = {0};
    expect_ok(file_read("all.npz", "archive", 1000, &file, &diag), &diag);
    char *data = memmem(file.items, file.count, DATA("\n\1\2"));
    data[1] = 9;
    write_bytes("all.npz", file);
    expect_unreadable("all.npz", "x", "all.npz[x]: the archive is damaged (CRC error)");
    cr_assert_eq(truncate("all.npz", 100), 0);
    expect_unreadable("all.npz", "x", "truncated or damaged");
    write_bytes("all.npz", pair_npy(1));
    expect_unreadable("all.npz", "x", "not an .npz file");
    add_member("torch.npz", "x/data.pkl", pair_npy(1), ZIP_CM_STORE);
    expect_unreadable("torch.npz", "x", "holds no .npy file");
    scratch_write("x.pt", "PK");
    expect_unreadable("x.pt", "x", "safetensors.torch.save_file");
    expect_unreadable("absent", "x", "No such file");
}

Test(tensor_set, a_name_has_one_supplier)
{
    add_member("one.npz", "x.npy", pair_npy(1), ZIP_CM_STORE);
    add_member("one.npz", "y.npy", pair_npy(3), ZIP_CM_STORE);
    add_member("two.npz", "x.npy", pair_npy(5), ZIP_CM_STORE);
    expect_pair(".", "y", DTYPE_INT8, 3, 4);
    expect_unreadable(".", "x", "both ./one.npz[x] and ./two.npz[x] would supply 'x'");
    write_bytes("x.npy", pair_npy(7));
    expect_pair(".", "x", DTYPE_INT8, 7, 8);
    scratch_write("x.bin", "12345678");
    expect_unreadable(".", "x", "both ./x.bin and ./x.npy");
}

Test(tensor_set, lists_names_and_shapes_without_reading_data)
{
    add_member("all.npz", "b.npy", pair_npy(1), ZIP_CM_DEFLATE);
    write_bytes("c.npy", pair_npy(1));
    scratch_write("d.bin", "12345678");
    write_safetensors("e.safetensors", "{'a':{'dtype':'I8','shape':[2],'data_offsets':[0,2]}}",
                      DATA("12"));
    scratch_write("notes.txt", "");
    scratch_write(".hidden.npz", "");
    TensorSet set;
    Diag diag = {0};
    expect_ok(tensor_set_open(&set, "./", "inputs", &diag), &diag);
    cr_assert(set.entries.count == 4 && set.ignored.count == 1);
    cr_expect_str_eq(set.ignored.items[0], "./notes.txt");
    for (size_t i = 0; i < set.entries.count; i++) {
        const TensorEntry *entry = &set.entries.items[i];
        cr_expect_eq(entry->name[0], "bcda"[i]);
        cr_expect_not(tensor_entry_has_other_shape(entry, &pair));
        cr_expect(
            tensor_entry_has_other_shape(entry, &(TensorType){DTYPE_INT32, LAYOUT_ND, {1, {3}}}));
    }
    tensor_set_close(&set);
}

Test(tensor_set, a_hash_follows_one_tensor_alone)
{
    add_member("all.npz", "x.npy", pair_npy(1), ZIP_CM_DEFLATE);
    write_bytes("x.npy", pair_npy(1));
    const ContentHash packed = hash_of("all.npz", "x"), loose = hash_of("x.npy", "x");
    cr_expect_str_eq(packed.hex, loose.hex);

    write_safetensors("m.safetensors",
                      "{'a':{'dtype':'I8','shape':[2],'data_offsets':[0,2]},"
                      "'same':{'dtype':'I8','shape':[2],'data_offsets':[2,4]},"
                      "'other':{'dtype':'I8','shape':[2],'data_offsets':[4,6]},"
                      "'unsigned':{'dtype':'U8','shape':[2],'data_offsets':[6,8]}}",
                      DATA("12121312"));
    const ContentHash a = hash_of("m.safetensors", "a");
    cr_expect(text_equal(a.hex, hash_of("m.safetensors", "same").hex));
    cr_expect_not(text_equal(a.hex, hash_of("m.safetensors", "other").hex));
    cr_expect_not(text_equal(a.hex, hash_of("m.safetensors", "unsigned").hex));
}
