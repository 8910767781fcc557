// Builds a binary tree by recursion from two call sites: each of its million allocations has a
// different stack.
#include <stdio.h>
#include <stdlib.h>

struct node {
    struct node *left, *right;
};

__attribute__((noinline)) static struct node *build(int depth)
{
    struct node *node = malloc(sizeof *node);
    if (!node)
        exit(2);
    node->left = depth ? build(depth - 1) : NULL;
    node->right = depth ? build(depth - 1) : NULL;
    return node;
}

static long size(const struct node *node)
{
    return node ? 1 + size(node->left) + size(node->right) : 0;
}

int main(void)
{
    printf("%ld\n", size(build(19)));
    return 0;
}
