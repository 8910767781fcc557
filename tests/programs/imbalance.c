/* An MPI job in which rank R computes for R + 1 tenths of a second, and then waits for the others. */
#include <stdio.h>
#include <time.h>

/* Declared as MPICH's stable ABI has them, so that the file can be linted without MPI. */
enum { MPI_COMM_WORLD = 0x44000000 };
int MPI_Init(int *argc, char ***argv);
int MPI_Comm_rank(int communicator, int *rank);
int MPI_Barrier(int communicator);
int MPI_Finalize(void);

static __attribute__((noinline)) void solve(int rank)
{
    for (clock_t end = clock() + (rank + 1) * CLOCKS_PER_SEC / 10; clock() < end;)
        for (volatile int i = 0; i < 200000; i++)
            continue;
}

int main(int argc, char **argv)
{
    int rank = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    solve(rank);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d\n", rank);
    return MPI_Finalize();
}
