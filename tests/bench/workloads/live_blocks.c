// Per unit of scale, keeps 1,000,000 blocks allocated to the end.
#include "scale.h"

static void *volatile newest;

int main(int argc, char **argv)
{
    for (int left = scaled(1000000, argc, argv); left > 0; left--) {
        void **block = malloc(24);
        if (!block)
            return 1;
        *block = newest;
        newest = block;
    }
    return 0;
}
