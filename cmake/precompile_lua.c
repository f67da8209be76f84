// The build runs this to compile the bundled Lua files, since parsing them would take a tenth of a
// short run. It writes a C file that defines `embedded_bytecode`, a table as in base/embedded.h.
//
// Bytecode holds its chunk's name, by which the table knows it. So each file is there twice: as a
// module, =FILE, and as a kernel, @FILE.
//
// Usage: precompile_lua OUT.c FILE.lua...
#include <lauxlib.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    FILE *file;
    char block[4096];
} Reader;

static const char *read_block(lua_State *lua, void *context, size_t *size_bytes)
{
    (void)lua;
    Reader *reader = context;
    *size_bytes = fread(reader->block, 1, sizeof reader->block, reader->file);
    return reader->block;
}

typedef struct {
    FILE *out;
    size_t size_bytes;
} Writer;

static int write_escaped(lua_State *lua, const void *bytes, size_t size_bytes, void *context)
{
    (void)lua;
    Writer *writer = context;
    for (size_t i = 0; i < size_bytes; i++)
        fprintf(writer->out, "\\%o", ((const unsigned char *)bytes)[i]);
    writer->size_bytes += size_bytes;
    return 0;
}

static bool write_row(lua_State *lua, const char *mark, const char *path, FILE *out)
{
    const char *name = lua_pushfstring(lua, "%s%s", mark, basename(path));
    Reader reader = {.file = fopen(path, "rb")};
    if (!reader.file) {
        perror(path);
        return false;
    }
    const int outcome = lua_load(lua, read_block, &reader, name, "t");
    fclose(reader.file);
    if (outcome != LUA_OK) {
        fprintf(stderr, "%s\n", lua_tostring(lua, -1));
        return false;
    }
    Writer writer = {.out = out};
    fprintf(out, "    {\"%s\", \"", name);
    lua_dump(lua, write_escaped, &writer, false);
    fprintf(out, "\", %zu},\n", writer.size_bytes);
    lua_pop(lua, 2);
    return true;
}

int main(int argc, char **argv)
{
    FILE *out = argc > 1 ? fopen(argv[1], "w") : NULL;
    if (!out) {
        perror("precompile_lua");
        return 1;
    }
    lua_State *lua = luaL_newstate();
    bool ok = true;
    fputs("#include \"base/embedded.h\"\nconst EmbeddedFile embedded_bytecode[] = {\n", out);
    for (int i = 2; ok && i < argc; i++)
        ok = write_row(lua, "=", argv[i], out) && write_row(lua, "@", argv[i], out);
    fputs("    {0},\n};\n", out);
    lua_close(lua);
    return fclose(out) != 0 || !ok;
}
