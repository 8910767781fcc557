/* Where the kernel and the C library enter the agent. */
#include <sys/syscall.h>

#define SI_CODE 8
#define SI_TKILL (-6)

.macro procedure name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

    .text

/* The kernel's frame may be on the program's own alternate stack, so we use none of that. */
procedure machine_sample_entry
    cmpl $SI_TKILL, SI_CODE(%rsi)
    je 1f
    mov %rsp, %rbx              /* the return from the signal restores every register */
    .cfi_def_cfa_register %rbx
    mov %gs:0, %rax
    mov (%rax), %rsp
    call sampler_on_signal
    mov %rbx, %rsp
    .cfi_def_cfa_register %rsp
    ret
1:  mov sampler_chained_handler(%rip), %rax
    test %rax, %rax
    jz 2f
    jmp *%rax
2:  ret
end machine_sample_entry

/* Unwinders recognise a signal frame by exactly these two instructions, where there is no rule. */
    .globl machine_signal_return
    .hidden machine_signal_return
    nop
machine_signal_return:
    movq $SYS_rt_sigreturn, %rax
    syscall

procedure machine_thread_entry
    mov (%rsp), %rsi
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    call spawn_begin_thread
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    mov %rdx, %rdi
    jmp *%rax
end machine_thread_entry

    .section .note.GNU-stack, "", @progbits
