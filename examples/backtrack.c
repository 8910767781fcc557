/*
 * A bytecode interpreter with backtracking, which reports its own events through mprof.h. It finds the
 * Pythagorean triples up to a limit:
 *
 *     cc -O2 -g -Iinclude examples/backtrack.c -o backtrack
 *     mprof trace --only='^triples\.' ./backtrack 5
 *     mprof replay
 */
#include <mprof.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum opcode { PUSH, LOAD, ADD, MULTIPLY, AT_MOST, EQUAL, UNLESS, EITHER, CALL, RETURN, FAIL, PRINT };
static const char *const opcode_names[] = {"PUSH",   "LOAD",   "ADD",  "MULTIPLY", "AT_MOST", "EQUAL",
                                           "UNLESS", "EITHER", "CALL", "RETURN",   "FAIL",    "PRINT"};

struct instruction {
    enum opcode opcode;
    int argument;
    unsigned line; /* the bytecode is its own source */
};
#define OP(opcode, argument) \
    { \
        opcode, argument, __LINE__ \
    }

enum procedure_number { BETWEEN, SQUARE, IS_RIGHT, TRIPLE };

/* between(Low, High): yields each number in turn. */
static const struct instruction between[] = {
    OP(LOAD, 0),   OP(LOAD, 1), OP(AT_MOST, 0), OP(UNLESS, 13),                    /* if Low <= High, then */
    OP(EITHER, 7), OP(LOAD, 0), OP(RETURN, 0),                                     /* either Low, */
    OP(LOAD, 0),   OP(PUSH, 1), OP(ADD, 0),     OP(LOAD, 1),    OP(CALL, BETWEEN), /* or one after it */
    OP(RETURN, 0),                                                                 /* is the answer; */
    OP(FAIL, 0),                                                                   /* else none is */
};

static const struct instruction square[] = {
    OP(LOAD, 0), OP(LOAD, 0), OP(MULTIPLY, 0), OP(RETURN, 0), /* X * X */
};

/* is_right(A, B, C): succeeds if they are the sides of a right triangle. */
static const struct instruction is_right[] = {
    OP(LOAD, 0), OP(CALL, SQUARE), OP(LOAD, 1),  OP(CALL, SQUARE), OP(ADD, 0), /* if A^2 + B^2 */
    OP(LOAD, 2), OP(CALL, SQUARE), OP(EQUAL, 0), OP(UNLESS, 11),               /* is C^2, then */
    OP(PUSH, 1), OP(RETURN, 0),                                                /* yes; */
    OP(FAIL, 0),                                                               /* else no */
};

/* triple(Limit): prints every triple, and then fails. */
static const struct instruction triple[] = {
    OP(PUSH, 1),  OP(LOAD, 0), OP(CALL, BETWEEN),                     /* choose A, */
    OP(LOAD, 1),  OP(LOAD, 0), OP(CALL, BETWEEN),                     /* B */
    OP(LOAD, 2),  OP(LOAD, 0), OP(CALL, BETWEEN),                     /* and C; */
    OP(LOAD, 1),  OP(LOAD, 2), OP(LOAD, 3),       OP(CALL, IS_RIGHT), /* test them, */
    OP(PRINT, 1), OP(FAIL, 0),                                        /* print them, and try again */
};

struct procedure {
    struct mprof_procedure about;
    const struct instruction *code;
    size_t length;
};
#define PROCEDURE(name, arity, determinism) \
    { \
        {"triples", #name, arity, 0, determinism, __FILE__, 0, 0}, name, sizeof(name) / sizeof *(name) \
    }

static struct procedure procedures[] = {
    [BETWEEN] = PROCEDURE(between, 2, MPROF_NONDET),
    [SQUARE] = PROCEDURE(square, 1, MPROF_DET),
    [IS_RIGHT] = PROCEDURE(is_right, 3, MPROF_SEMIDET),
    [TRIPLE] = PROCEDURE(triple, 1, MPROF_NONDET),
};

enum { MAX_LIMIT = 30, MAX_FRAMES = MAX_LIMIT + 4, MAX_OPERANDS = 3 * MAX_FRAMES, TEXT_SIZE = 64 };

struct frame {
    const struct procedure *procedure;
    int next, base; /* its next instruction, and its first operand */
    mprof_call_id call;
    char path[TEXT_SIZE];
};

struct machine {
    struct frame frames[MAX_FRAMES];
    int operands[MAX_OPERANDS];
    int frame_count, operand_count;
};

/* A choice point is simply the whole machine, as it would go on with the other alternative. */
static struct machine machine, choices[3 * MAX_FRAMES];
static int choice_count;

static struct frame *top(void)
{
    return &machine.frames[machine.frame_count - 1];
}

static void push(int value)
{
    machine.operands[machine.operand_count++] = value;
}

static int pop(void)
{
    return machine.operands[--machine.operand_count];
}

/* These texts are made only under mprof, since the macros do not evaluate their arguments outside it. */
static const char *operands_from(int first, char *text)
{
    size_t used = 0;

    text[0] = '\0';
    for (int i = first; i < machine.operand_count && used < TEXT_SIZE; i++)
        used += snprintf(text + used, TEXT_SIZE - used, "%s%d", used ? ", " : "", machine.operands[i]);
    return text;
}

static const char *argument_of(const struct instruction *instruction, char *text)
{
    if (instruction->opcode == CALL)
        return procedures[instruction->argument].about.name;
    snprintf(text, TEXT_SIZE, "%d", instruction->argument);
    return instruction->opcode <= LOAD || instruction->opcode == UNLESS || instruction->opcode == EITHER
               ? text
               : NULL;
}

static const char *path_after(const char *decision)
{
    size_t used = strlen(top()->path);

    snprintf(top()->path + used, TEXT_SIZE - used, "%s", decision);
    return top()->path;
}

static unsigned next_line(void)
{
    return top()->procedure->code[top()->next].line;
}

static void call(const struct procedure *procedure)
{
    int base = machine.operand_count - (int)procedure->about.arity;
    char text[TEXT_SIZE];

    machine.frames[machine.frame_count++] =
        (struct frame){procedure, 0, base, mprof_call(&procedure->about, operands_from(base, text)), ""};
}

static void leave(unsigned line)
{
    int result = pop();

    mprof_event(top()->call, MPROF_EXIT, NULL, line);
    machine.operand_count = top()->base;
    machine.frame_count--;
    push(result);
}

static void branch(int target)
{
    if (pop()) {
        mprof_event(top()->call, MPROF_THEN, path_after("?;t;"), next_line());
    } else {
        top()->next = target;
        mprof_event(top()->call, MPROF_ELSE, path_after("?;e;"), next_line());
    }
}

static void choose(int other)
{
    struct machine *choice = &choices[choice_count++];

    *choice = machine;
    choice->frames[choice->frame_count - 1].next = other;
    mprof_event(top()->call, MPROF_DISJ, path_after("d1;"), next_line());
}

/* Calls made since the choice fail, innermost first. Those that have exited since are redone, outermost
 * first. */
static bool backtrack(void)
{
    const struct machine *choice = choice_count ? &choices[--choice_count] : NULL;
    int shared = 0;

    while (choice && shared < choice->frame_count && shared < machine.frame_count &&
           choice->frames[shared].call == machine.frames[shared].call)
        shared++;
    for (; machine.frame_count > shared; machine.frame_count--)
        mprof_event(top()->call, MPROF_FAIL, NULL, 0);
    if (!choice)
        return false;
    machine = *choice;
    for (int i = shared; i < machine.frame_count; i++)
        mprof_event(machine.frames[i].call, MPROF_REDO, NULL, 0);
    mprof_event(top()->call, MPROF_DISJ, path_after("d2;"), next_line());
    return true;
}

static void compute(enum opcode opcode)
{
    int right = pop(), left = pop();

    push(opcode == ADD        ? left + right
         : opcode == MULTIPLY ? left * right
         : opcode == AT_MOST  ? left <= right
                              : left == right);
}

/* Returns false when there is nothing left to try. */
static bool step(void)
{
    struct frame *frame = top();
    const struct instruction *instruction = &frame->procedure->code[frame->next];
    const int *locals = &machine.operands[frame->base];
    char argument[TEXT_SIZE], operands[TEXT_SIZE];

    mprof_step(frame->call, frame->next, opcode_names[instruction->opcode],
               argument_of(instruction, argument), operands_from(frame->base, operands), instruction->line);
    frame->next++;
    switch (instruction->opcode) {
    case PUSH:
        push(instruction->argument);
        break;
    case LOAD:
        push(locals[instruction->argument]);
        break;
    case UNLESS:
        branch(instruction->argument);
        break;
    case EITHER:
        choose(instruction->argument);
        break;
    case CALL:
        call(&procedures[instruction->argument]);
        break;
    case RETURN:
        leave(instruction->line);
        break;
    case FAIL:
        return backtrack();
    case PRINT:
        locals += instruction->argument;
        printf("%d %d %d\n", locals[0], locals[1], locals[2]);
        break;
    default:
        compute(instruction->opcode);
    }
    return true;
}

int main(int argc, char **argv)
{
    long limit = argc > 1 ? strtol(argv[1], NULL, 10) : 13;

    if (limit < 1 || limit > MAX_LIMIT) {
        fprintf(stderr, "usage: %s [LIMIT], where LIMIT is 1 to %d\n", argv[0], MAX_LIMIT);
        return 2;
    }
    for (struct procedure *procedure = procedures; procedure <= &procedures[TRIPLE]; procedure++) {
        procedure->about.first_line = procedure->code[0].line;
        procedure->about.last_line = procedure->code[procedure->length - 1].line;
    }
    push((int)limit);
    call(&procedures[TRIPLE]);
    while (step())
        continue;
    return 0;
}
