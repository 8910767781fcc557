// Assembly that breaks the habits of compilers. hand_written.c checks that it still computes the same.
#define PROCEDURE(name) .globl name; .type name, @function; name
#define END(name) .size name, . - name
    .text

// Passes its argument in the flags, and expects a callee to leave them alone.
PROCEDURE(passes_flags):
    cmp $5, %edi
    call keeps_flags
    call reads_flags
    ret
END(passes_flags)

PROCEDURE(keeps_flags):
    mov $7, %ecx
    ret
END(keeps_flags)

PROCEDURE(reads_flags):
    setz %al
    movzbl %al, %eax
    ret
END(reads_flags)

// Runs off its end into the next procedure.
PROCEDURE(adds_two):
    .cfi_startproc
    lea 1(%rdi), %edi
    .cfi_endproc
END(adds_two)
PROCEDURE(adds_one):
    .cfi_startproc
    lea 1(%rdi), %eax
    nopl 0(%rax,%rax)
    ret
    .cfi_endproc
END(adds_one)

// Its constants read as a call to adds_one, and as an indirect call.
PROCEDURE(sums_own_bytes):
    lea 2f(%rip), %rsi
    jmp 3f
2:  .byte 0xe8
    .long adds_one - . - 4
    .byte 0x90, 0x90, 0x90, 0xff, 0x90, 1, 2, 3, 4, 0x06, 0x0f
3:  mov (%rsi), %rax
    add 8(%rsi), %rax
    lea adds_one(%rip), %rcx
    ret
END(sums_own_bytes)

// A switch whose table is in the text, with a case inside the first five bytes of another.
PROCEDURE(switches_in_text):
    .cfi_startproc
    lea 1f(%rip), %rcx
    movslq (%rcx,%rdi,4), %rdx
    add %rcx, %rdx
    xor %edi, %edi
    jmp *%rdx
2:  inc %edi
3:  inc %edi
4:  jmp adds_one
1:  .long 2b - 1b, 3b - 1b, 4b - 1b
    .cfi_endproc
END(switches_in_text)

// Jumps to an instruction by arithmetic alone.
PROCEDURE(jumps_by_stride):
    .cfi_startproc
    lea 1f(%rip), %rcx
    lea (%rcx,%rdi,2), %rcx
    xor %edi, %edi
    jmp *%rcx
1:  inc %edi
    inc %edi
    inc %edi
    jmp adds_one
    .cfi_endproc
END(jumps_by_stride)

// Jumps into the middle of an instruction.
PROCEDURE(skips_prefix):
    .cfi_startproc
    push %rdi
    jmp 2f
1:  lock incl (%rsp)
    mov (%rsp), %edi
    call adds_one
    pop %rdi
    ret
2:  jmp 1b + 1
    .cfi_endproc
END(skips_prefix)

// The program copies this one, and runs the copy.
    .globl template_end
PROCEDURE(template):
    push %rbx
    mov %rdi, %rax
    mov $41, %edi
    call *%rax
    pop %rbx
    ret
template_end:
END(template)

// A table under a label with no type, as in much assembly code.
    .globl bare_table
bare_table:
    .byte 0x48, 0x89, 0xf8, 0x48, 0x89, 0xc7, 0xff, 0xd0, 0xe9
    .long adds_one - . - 4

    .section .note.GNU-stack, "", @progbits
