#include "runner/trace/aside.h"

#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "runner/trace/memory.h"
#include "runner/trace/proc.h"
#include "runner/trace/stub.h"

const char *ub_explain_aside(UbAside aside) {
    static const char *const explanations[] = {
        [UB_ASIDE_SANITIZED] = "has a sanitizer, whose leak check traces its own process",
        [UB_ASIDE_TRACES] = "can trace processes itself",
        [UB_ASIDE_PRIVILEGED] = "gains privileges, which no traced program does",
        [UB_ASIDE_FOREIGN] = "is no x86-64 program",
        [UB_ASIDE_UNREADABLE] = "does not let its memory be read",
        [UB_ASIDE_REFUSED] = "is traced already, or may not be",
    };
    return explanations[aside];
}

static bool names_sanitizer(const char *library) {
    return library && (strstr(library, "libasan.") || strstr(library, "liblsan.") ||
                       strstr(library, "libclang_rt.asan"));
}

static UbAside aside_for_name(const char *name) {
    if (g_strcmp0(name, "__asan_init") == 0 || g_strcmp0(name, "__lsan_init") == 0)
        return UB_ASIDE_SANITIZED;
    return g_strcmp0(name, "ptrace") == 0 ? UB_ASIDE_TRACES : UB_ASIDE_NONE;
}

static UbAside stronger(UbAside one, UbAside other) {
    return one == UB_ASIDE_SANITIZED || other == UB_ASIDE_NONE ? one : other;
}

static UbAside search_table(Elf *elf, Elf_Scn *section) {
    GElf_Shdr header;
    Elf_Data *data = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    UbAside aside = UB_ASIDE_NONE;
    GElf_Sym symbol;
    GElf_Dyn entry;
    for (int i = 0; data && header.sh_type == SHT_DYNAMIC && gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_NEEDED &&
            names_sanitizer(elf_strptr(elf, header.sh_link, entry.d_un.d_val)))
            return UB_ASIDE_SANITIZED;
    for (int i = 0; data && header.sh_type != SHT_DYNAMIC && gelf_getsym(data, i, &symbol); i++)
        if (symbol.st_shndx != SHN_UNDEF || GELF_ST_BIND(symbol.st_info) != STB_WEAK)
            aside =
                stronger(aside, aside_for_name(elf_strptr(elf, header.sh_link, symbol.st_name)));
    return aside;
}

/* Stripping leaves the messages of a sanitizer that is linked statically. */
static bool has_leak_messages(Elf *elf) {
    static const char message[] = "LeakSanitizer has encountered a fatal error";
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            g_strcmp0(elf_strptr(elf, names, header.sh_name), ".rodata") != 0)
            continue;
        const Elf_Data *data = elf_rawdata(section, NULL);
        return data && data->d_buf && memmem(data->d_buf, data->d_size, message, strlen(message));
    }
    return false;
}

/* Constants and the full symbol table can be large. They are needed only where a library is linked
 * statically: a sanitizer, which has code to run before all constructors, or the C library. */
static UbAside search_executable(Elf *elf) {
    Elf_Scn *of_type[SHT_NUM] = {0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type < SHT_NUM)
            of_type[header.sh_type] = section;
    UbAside aside =
        stronger(search_table(elf, of_type[SHT_DYNAMIC]), search_table(elf, of_type[SHT_DYNSYM]));
    bool is_static = !of_type[SHT_DYNSYM] ||
                     gelf_getshdr(of_type[SHT_DYNSYM], &header)->sh_size <= sizeof(Elf64_Sym);
    if (of_type[SHT_PREINIT_ARRAY] && has_leak_messages(elf))
        return UB_ASIDE_SANITIZED;
    return is_static ? stronger(aside, search_table(elf, of_type[SHT_SYMTAB])) : aside;
}

/* Root's tracing takes no privileges away. */
static bool grants_privileges(int file) {
    struct stat status;
    return geteuid() != 0 && fstat(file, &status) == 0 &&
           (((status.st_mode & S_ISUID) && status.st_uid != geteuid()) ||
            ((status.st_mode & S_ISGID) && status.st_gid != getegid()) ||
            fgetxattr(file, "security.capability", NULL, 0) > 0);
}

UbAside ub_find_aside(pid_t pid) {
    g_auto(GStrv) environment = ub_proc_environment(pid);
    if (names_sanitizer(g_environ_getenv(environment, "LD_PRELOAD")))
        return UB_ASIDE_SANITIZED;
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return UB_ASIDE_UNREADABLE;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    UbAside aside = gelf_getclass(elf) != ELFCLASS64 ? UB_ASIDE_FOREIGN
                    : grants_privileges(file)        ? UB_ASIDE_PRIVILEGED
                                                     : search_executable(elf);
    elf_end(elf);
    close(file);
    return aside;
}

/* The new stack starts with the number of arguments, their list and that of the environment. */
void ub_repeat_exec(pid_t pid) {
    siginfo_t stop;
    UbThreadState state;
    uint64_t count = 0;
    /* Until the exec has returned, its result would overwrite the number of the next call. */
    ptrace(PTRACE_SYSCALL, pid, NULL, NULL);
    waitid(P_PID, (id_t)pid, &stop, WEXITED | WSTOPPED | WNOWAIT | __WALL);
    if (!ub_thread_read(pid, &state) ||
        !ub_peek(pid, ub_thread_stack(&state), &count, sizeof count))
        return;
    uint64_t arguments = ub_thread_stack(&state) + sizeof count;
    UbStubCall exec = {.call = {SYS_execve,
                                {ub_proc_auxiliary_value(pid, AT_EXECFN), arguments,
                                 arguments + (count + 1) * sizeof count}}};
    ub_stub_enter(pid, &state, &exec);
}
