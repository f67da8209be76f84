#include "base/csv/read.h"
#include "base/csv/write.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

static bool is_text(const void *context, const char *name)
{
    (void)context;
    return text_equal(name, "id");
}

static const CsvSchema SCHEMA = {.is_known = is_text, .is_text = is_text, .max_rows = 5};

// The table as id|m|us/a|1|2, or the error.
static ShortText read_flat(const char *text)
{
    CsvTable table = {0};
    Diag diag = {0};
    if (!csv_read_text(text, "t.csv", &SCHEMA, &table, &diag))
        return short_printf("%s", diag.message);
    ShortText flat = {""};
    for (size_t row = 0; row <= table.rows.count; row++)
        for (size_t column = 0; column < table.column_count; column++)
            flat = short_printf("%s%s%s", flat.text,
                                column ? "|"
                                : row  ? "/"
                                       : "",
                                (row ? table.rows.items[row - 1] : table.header).cells[column]);
    csv_table_free(&table);
    return flat;
}

Test(csv, every_way_of_saving_reads_alike)
{
    const char *forms[] = {
        "id,m,us\na,4096,1.5\nb,,20\n",
        "id,m,us\na,4096,1.5\nb,,20",
        "id;m;us\na;4096;1,5\nb;;20\n",
        "id;m;us\na;4096;1.5\nb;;20\n",
        "id;m;us\na;4.096;1,5\nb;;20\n",
        "id;m;us\na;4\u00a0096;1,5\nb;;20\n",
        "id\tm\tus\na\t4096\t1.5\nb\t\t20\n",
        "id, m, us,\na, 4096 , 1.5,\n\n \nb, , 20,\n,,,\n",
        "id,m,us\na,4096,1.5,,\nb,,20\n",
        "\"id\",\"m\",\"us\"\n\"a\", \"4,096\",\"1.5\"\n\"b\",\"\",\"20\"\n",
        "Tiles, as measured; March\n\nid,m,us\na,4096,1.5\nb,,20\n",
        "sep=;\nResults;;\nid;m;us\na;4096;1,5\nb;;20\n",
        ",id,m,us\n,a,4096,1.5\n,b,,20\n",
        ",id,m,us\n0,a,4096,1.5\n7,b,,20\n",
        "#,id,m,us\n1,a,4096,1.5\n2,b,,20\n",
        "# id,m,us\na,4096,1.5\nb,,20\n",
        "# id, m, us, and more\nid,m,us\na,4096,1.5\nb,,20\n",
        "Tiles, cores, chips, clocks, times, and more\nid,m,us\na,4096,1.5\nb,,20\n",
        "```csv\nid,m,us\na,4096,1.5\n# slow\nid,m,us\nb,,20\nTotal,4096,21.5\n```\n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        cr_expect_str_eq(read_flat(forms[i]).text, "id|m|us/a|4096|1.5/b||20", "%s\ngave %s",
                         forms[i], read_flat(forms[i]).text);
}

Test(csv, text_is_not_respelled)
{
    cr_assert_str_eq(read_flat("id;m\n1,5;[128,64]\n5\" disk;2,125\n").text,
                     "id|m/1,5|[128,64]/5\" disk|2.125");
}

Test(csv, refusals_give_line_and_column)
{
    const char *cases[][2] = {
        {"id;m\n\na;4.096\n", "t.csv:3: column 2 (m): '4.096' could mean 4.096 or 4096"},
        {",id,m\n,a,\"2,000\"\n", "t.csv:2: column 3 (m): '2,000' could mean 2000 or 2.000"},
        {"m;us\n1.5;5,000\n", "t.csv:2: column 2 (us): '5,000' could mean 5000 or 5.000"},
        {"id,us\n\"a\nb\",1\nc,1,5\n", "t.csv:4: column 3: '5' has no name"},
        {"id,m\na,\"1\nb,2\n", "t.csv:2: column 2: a quote opens"},
        {"id,m\n\"a,1\n\"b\",2\n", "t.csv:2: column 1: a quote opens"},
        {"id,m,m\na,1,2\n", "t.csv:1: column 3 (m): column 2 has the same name"},
        {"m\n1\n2\n3\n4\n5\n6\n", "t.csv:7: the file has more rows than the limit of 5"},
        {",m,n\n1,2\n", "t.csv:2: column 1: '1' has no name"},
        {"1,2\n3,4\n", "no header"},
        {"\n\n", "empty"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_contains(read_flat(cases[i][0]).text, cases[i][1]);
}

Test(csv, formulas_are_guarded_and_read_back_as_they_were)
{
    char *written = NULL;
    size_t size = 0;
    CsvWriter writer = {.stream = open_memstream(&written, &size)};
    const char *ids[] = {"id", "=1+1", "'-x", "'q", "@a,\"b\"\nc"};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        csv_put_text(&writer, ids[i]);
        i ? csv_put_real(&writer, -0.5) : csv_put_text(&writer, "us");
        csv_end_row(&writer);
    }
    fclose(writer.stream);
    cr_assert_str_eq(written, "id,us\n'=1+1,-0.5\n''-x,-0.5\n'q,-0.5\n\"'@a,\"\"b\"\"\nc\",-0.5\n");
    cr_assert_str_eq(read_flat(written).text, "id|us/=1+1|-0.5/'-x|-0.5/'q|-0.5/@a,\"b\"\nc|-0.5");
    free(written);
}
