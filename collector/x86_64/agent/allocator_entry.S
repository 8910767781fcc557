/*
 * Calls a hooked allocator and reports the call. Every register reaches the allocator, and comes back from
 * it, unchanged: a caller in the same file may rely on more than the ABI promises.
 */
#include "collector/x86_64/agent/allocator_entry.h"

#define ORIGINAL 72             /* offsets in struct allocator_call */
#define CALL_BYTES 80
#define STACK_ARGUMENTS 88
#define WIDE_WORDS 8

.macro save registers:vararg
    .irp register, \registers
    push \register
    .cfi_adjust_cfa_offset 8
    .endr
.endm

.macro restore registers:vararg
    .irp register, \registers
    pop \register
    .cfi_adjust_cfa_offset -8
    .endr
.endm

.macro drop bytes
    lea \bytes(%rsp), %rsp
    .cfi_adjust_cfa_offset -(\bytes)
.endm

.macro begin_call name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
    .cfi_adjust_cfa_offset 16
    save %rbp, %rbx, %r9, %r8, %rcx, %rdx, %rsi, %rdi
.endm

.macro end_call name
    .cfi_endproc
    .size \name, . - \name
.endm

/* With the struct allocator_call at the stack pointer. */
.macro report function
    save %rax, %rcx, %rdx, %rsi, %rdi, %r8, %r9, %r10, %r11
    lea 72(%rsp), %rdi
    mov %rax, %rsi
    call \function
    restore %r11, %r10, %r9, %r8, %rdi, %rsi, %rdx, %rcx, %rax
.endm

.macro wrapper name, stack_words
begin_call \name
    save %rax                   /* for alignment */
    .rept \stack_words
    pushq STACK_ARGUMENTS + 8 * \stack_words(%rsp)
    .cfi_adjust_cfa_offset 8
    .endr
    call *8 + 8 * \stack_words + ORIGINAL(%rsp)
    drop (8+8*\stack_words)
    report allocators_note
    drop CALL_BYTES
    ret
end_call \name
.endm

.macro thunks first, target
    .set slot, \first
    .rept SLOTS_OF_A_KIND
    pushq allocator_originals + 8 * slot(%rip)
    .cfi_adjust_cfa_offset 8
    .byte 0x68                  /* push and jump in their long forms, so that all thunks are one size */
    .long slot
    .cfi_adjust_cfa_offset 8
    .byte 0xe9
    .long \target - . - 4
    .cfi_adjust_cfa_offset -16
    .set slot, slot + 1
    .endr
.endm

    .text
    .globl allocator_thunks, allocator_callers, followed_allocator_caller, allocator_callers_end
    .hidden allocator_thunks, allocator_callers, followed_allocator_caller, allocator_callers_end

allocator_callers:
    wrapper call_plain_allocator, 0
    wrapper call_wide_allocator, WIDE_WORDS

/* The C library's malloc, which is called most, has one argument and callers that expect nothing kept. */
    .type call_malloc, @function
    .p2align 4
call_malloc:
    .cfi_startproc
    .cfi_adjust_cfa_offset 16
    save %rbp, %rbx
    drop -56
    mov %rdi, 8(%rsp)
    call *8 + ORIGINAL(%rsp)
    lea 8(%rsp), %rdi
    mov %rax, %rsi
    call allocators_note_malloc
    drop (8+CALL_BYTES)
    ret
end_call call_malloc

/* Here the agent makes the call, and puts the result, if there is one, in the place of the saved rax. */
begin_call followed_allocator_caller
    save %rax, %rcx, %rdx, %rsi, %rdi, %r8, %r9, %r10, %r11
    lea 72(%rsp), %rdi
    lea 64(%rsp), %rsi
    call heap_call
    restore %r11, %r10, %r9, %r8, %rdi, %rsi, %rdx, %rcx, %rax
    drop CALL_BYTES
    ret
end_call followed_allocator_caller
allocator_callers_end:

begin_call enter_allocator
    report allocators_note
    drop CALL_BYTES
    jmp *ORIGINAL - CALL_BYTES(%rsp)    /* in the red zone, which no signal overwrites */
end_call enter_allocator

    .type allocator_thunks, @function
    .p2align 4
allocator_thunks:
    .cfi_startproc
    thunks PLAIN_SLOTS, call_plain_allocator
    thunks WIDE_SLOTS, call_wide_allocator
    thunks AT_ENTRY_SLOTS, enter_allocator
    thunks FOLLOWED_SLOTS, followed_allocator_caller
    thunks MALLOC_SLOTS, call_malloc
end_call allocator_thunks

    .section .note.GNU-stack, "", @progbits
