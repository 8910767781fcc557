// Its handler looks at where each fault struck, in instructions that counting moves, and resumes in three
// ways.
// build: gcc -O2 -g -rdynamic $SRC -o $OUT
// calls: main load 3
// calls: on_fault work 3
#include "common.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { LOAD_BYTES = 2 };

int load(const int *place);
extern const char faulting_load[], fix_up[];

__asm__(".globl load; .type load, @function; load: .cfi_startproc\n"
        "xor %eax, %eax\n"
        "faulting_load: add (%rdi), %eax\n"
        "inc %eax\n"
        "fix_up: add $100, %eax; ret\n"
        ".cfi_endproc; .size load, . - load");

static int *page;
static volatile enum { FIX_UP, SKIP, RETRY, WAYS } way;

PROCEDURE void on_fault(int signal, siginfo_t *info, void *context)
{
    greg_t *pc = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    void *frames[16];
    Dl_info place;

    REQUIRE(signal == SIGSEGV && info->si_addr == page && *pc == (greg_t)faulting_load);
    for (int i = 0, count = backtrace(frames, 16); i < count; i++)
        printf("%s ", dladdr(frames[i], &place) && place.dli_sname ? place.dli_sname : "?");
    work(10);
    if (way == RETRY)
        mprotect(page, 4096, PROT_READ);
    else
        *pc = way == SKIP ? *pc + LOAD_BYTES : (greg_t)fix_up;
}

int main(void)
{
    static int (*volatile loader)(const int *) = load;

    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    for (way = FIX_UP; way < WAYS; way++)
        printf("%d\n", loader(page));
    return 0;
}
