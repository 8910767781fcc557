/* Compresses and writes a trace's blocks, in order, on a thread of its own. */
#pragma once

#include "profiler/trace/layout.h"

/* Takes over the descriptor, and writes the file's head. */
struct packer *packer_new(int fd);

/* Takes over `plain`, which is from g_malloc. It waits only when several blocks are ahead of it. */
void packer_add(struct packer *packer, struct block_head head, uint8_t *plain);

/* Waits until all blocks are in the file. */
void packer_wait(struct packer *packer);

/* Closes the file and frees the packer. Returns the errno of the first failure, after which none was written.
 */
int packer_finish(struct packer *packer);
