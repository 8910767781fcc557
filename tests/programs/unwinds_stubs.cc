// Unwinds from every instruction of some counted calls, by single steps, and throws out of a fault in an
// instruction that has been moved. Build with -fnon-call-exceptions.
// calls: stepped direct 3
// calls: stepped other 3
// calls: stepped labs 3
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <unwind.h>

#define APART extern "C" __attribute__((noipa))

static int steps, lost, cleaned;

APART long direct(long x)
{
    return x * x + 12345;
}

APART long other(long x)
{
    return x * x - 12345;
}

APART long third(long x)
{
    return x * 12345;
}

static long (*volatile pointers[])(long) = {third, other};

APART long stepped(long x)
{
    return direct(x) + pointers[0](x) + pointers[1](x) + labs(x);
}

// In assembly, because compilers give no unwind data for the words that pushf and popf move.
APART __attribute__((naked)) long with_trap_flag(long)
{
    asm("pushf; .cfi_adjust_cfa_offset 8; pushf; .cfi_adjust_cfa_offset 8\n"
        "orq $0x100, (%rsp); popf; .cfi_adjust_cfa_offset -8\n"
        "call stepped\n"
        "popf; .cfi_adjust_cfa_offset -8\n"
        "ret");
}

static void on_step(int)
{
    bool found = false;
    _Unwind_Backtrace(
        [](_Unwind_Context *context, void *result) {
            *static_cast<bool *>(result) |= _Unwind_GetRegionStart(context) == (_Unwind_Ptr)with_trap_flag;
            return _URC_NO_REASON;
        },
        &found);
    steps++;
    lost += !found;
}

struct Cleaner {
    ~Cleaner()
    {
        cleaned++;
    }
};

APART long faults_at_entry(const long *place)
{
    return *place + 12345;
}

APART long catches_own_fault(long (*const *table)(long))
{
    try {
        Cleaner cleaner;
        return table[1](1) + 1;
    } catch (int) {
        return -1;
    }
}

int main()
{
    struct sigaction action = {};
    action.sa_handler = on_step;
    sigaction(SIGTRAP, &action, nullptr);
    long sum = 0;
    for (int i = 0; i < 3; i++)
        sum += with_trap_flag(i);

    action.sa_handler = [](int) { throw 1; };
    action.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &action, nullptr);
    long (*volatile faulty)(const long *) = faults_at_entry;
    try {
        Cleaner cleaner;
        sum += faulty(nullptr);
    } catch (int) {
        sum++;
    }
    sum += catches_own_fault(nullptr);
    printf("sum %ld, stepped %d, lost %d, cleaned %d\n", sum, steps > 30, lost, cleaned);
    return 0;
}
